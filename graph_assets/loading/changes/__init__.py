"""Change streams. Their events are folded into a replica of the table, which is then followed like any other table."""
