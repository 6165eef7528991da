"""Before the first row: finding mistakes, and bringing the ledger and the schema up to date."""
