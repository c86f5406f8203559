"""Getting in: sign-up and invitations, verified addresses, and links that set a password."""
