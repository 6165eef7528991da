"""Reading a split: chunks, their elements, and the counts and limits of their rows."""
