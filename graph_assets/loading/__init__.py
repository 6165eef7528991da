"""Keeps a graph equal to its inputs. step.py calls the folders in this order:

survey    compares an input with what the ledger says was read of it
read      turns the new rows into batches of elements, within the error limits
resolve   works out what a batch does to the stored elements
append    commits rows that sort after all others, chunk by chunk
revise    takes rows back or puts them in between, and folds the elements that they touch again
failures  lists rejected rows in files, and applies a user's repairs

All of them keep their records in `ledger`.
"""
