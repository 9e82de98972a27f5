// Tells whether a notebook that this browser has saved is only an old copy of a shipped one.

/** The CRC-32 of a notebook's cells, as build.py works it out. Running a cell does not change it. */
export function fingerprint(notebook) {
  const text = notebook.cells.map((cell) => [cell.source].flat().join("")).join("\0");
  let crc = ~0;
  for (const byte of new TextEncoder().encode(text)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ 0xedb88320 : crc >>> 1;
  }
  return ~crc >>> 0;
}

/** A shipped notebook carries its own fingerprint. Those of 0.2.0 did not, and are in `unstamped`. */
export function isOldAndUnedited(saved, current, unstamped) {
  const own = fingerprint(saved);
  const unedited = own === saved.metadata.vorq_lab_shipped || unstamped.includes(own);
  return unedited && own !== current;
}
