"""The course as a static site: the same notebooks, as web pages and in JupyterLite, on the twin.

`runtime` fetches the pinned Python and its wheels, `packages` adds the lab to them, and `build`
puts them together with JupyterLite and the notebooks. `nulls` runs in the site's kernel.
`reading` makes the web pages, `real_steps` records what a browser cannot run, and `replacing`
puts the result in place.
"""
