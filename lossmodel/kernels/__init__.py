"""The compiled code. It takes families as data, so one compilation serves every model."""
