"""Mail waits in a table, and the worker sends it, so no request waits for a mail server."""
