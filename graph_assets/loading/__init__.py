"""Keeps a graph equal to its inputs. run.py and step.py call the folders in this order:

prepare   looks for mistakes, and brings the ledger and the schema up to date
changes   for change events only: folds them into a replica of their table, which is then the input
survey    compares an input with what the ledger says was read of it
read      turns the new rows into batches of elements, within the error limits
resolve   works out what a batch does to the stored elements
append    commits rows that sort after all others, chunk by chunk
revise    takes rows back or puts them in between, and folds the elements that they touch again
failures  lists rejected rows in files, and applies a user's repairs

All of them keep their records in `ledger`.
"""
