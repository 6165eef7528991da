"""The general path: rows are taken back, replaced, or put in between others.

Nothing is ever subtracted. `spooling` reads the new rows, a `draft` of the manifest says which rows remain,
`diff` finds the elements that this touches, and `refold` folds all their rows again. The graph is left alone until the
`guards` have seen the result, and `commit` then writes the elements that differ.
"""
