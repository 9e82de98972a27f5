// Carries a config to the kernel and back in messages. Its text is never drawn, and never part of
// the widget's state, so it cannot end up on a projector or in a saved notebook.
const MOST_BYTES = 1_000_001; // One past the kernel's limit, which it then explains.

function render({ model, el }) {
  el.className = "vq-file-box";
  el.innerHTML = `<label class="jupyter-button">Upload<input type="file" hidden></label>
    <input type="text" placeholder="or paste it here" aria-label="Paste a vorqd.yaml">`;
  const [picker, pasted] = el.querySelectorAll("input");
  const send = async (name, blob) =>
    model.send(name, undefined, [await blob.slice(0, MOST_BYTES).arrayBuffer()]);

  picker.onchange = async () => {
    const [file] = picker.files;
    if (file) await send(file.name, file);
    picker.value = "";
  };
  pasted.onpaste = (event) => {
    event.preventDefault();
    send("the pasted config", new Blob([event.clipboardData.getData("text")]));
  };
  pasted.oninput = () => (pasted.value = "");

  const download = (name, buffers) => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(buffers));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  };
  model.on("msg:custom", download);
  return () => model.off("msg:custom", download);
}

export default { render };
