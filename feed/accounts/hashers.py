from django.contrib.auth.hashers import Argon2PasswordHasher


class Argon2(Argon2PasswordHasher):
    """Argon2id at OWASP's 19 MiB setting. With Django's, each try takes 100 MiB and 8 threads."""

    memory_cost = 19 * 1024
    time_cost = 2
    parallelism = 1
