// What the three pages share. Names reach a page through `element` alone, so they stay text.
export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export async function request(method, path, token, body) {
  const response = await fetch(`api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(15_000),
  }).catch(() => {
    throw new Error("The room does not answer. Nothing that it has accepted is lost.");
  });
  if (!response.ok) {
    throw Object.assign(new Error((await response.json()).error), { status: response.status });
  }
  return response;
}

export const ask = async (...details) => (await request(...details)).json();

// A page keeps no state of its own, so a reload or a restarted room costs it nothing.
export async function keepAsking(everyMs, refresh) {
  for (;;) {
    try {
      await refresh();
      $("trouble").textContent = "";
    } catch (error) {
      $("trouble").textContent = error.message;
    }
    await new Promise((done) => setTimeout(done, everyMs));
  }
}
