"""What pages and the API share: clients, rate limits, errors and middleware."""
