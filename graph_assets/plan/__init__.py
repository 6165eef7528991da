"""What to load and how, as immutable data. Dialects build a Plan; nothing after them knows the dialect.

Field names go into each mapping's stored fingerprint (loading/survey/fingerprint.py), so renaming a field makes every
stored graph map its rows again. Adding one with a default does not.
"""
