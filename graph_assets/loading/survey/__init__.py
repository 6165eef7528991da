"""What has become of an input since it was last read. Nothing is written here."""
