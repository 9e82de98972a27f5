"""The reading edition: each notebook as a web page that works before Python has loaded.

`notebook` reads a lesson's cells and tags. `kernel` runs cells in Pyodide, and passes widgets'
messages to a page. `recording` runs that same kernel under Node.js as the site is built, and
`pages` writes what it showed as HTML. In `static/`, a page plays that recording, and hands each
widget over to the kernel once that runs in the browser.
"""
