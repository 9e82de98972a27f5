"""From a provider's own vorqd.yaml to the numbers for their machine. It returns data, not prose.

`inputs` reads what the reader brings into `conditions`. `findings` lists what vorqd accepts in
silence. `days` says what is played, `play` plays one seed, and a `forecast` sums up many.
`week_one`, `switching_off` and `comparison` each answer one more question with the same runs.
The `advisor` searches the `plans`, `changes` lists what differs, and `rewrite` puts that into a
copy of the file. Whatever is to be said comes back as a `Remark`, which `views.sizing` words.
"""
