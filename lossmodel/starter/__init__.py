"""What `lossmodel init` writes: a sample book, and a first config for any claims file."""
