"""Every setting, read from the environment. docs/operations.md has the table."""

import math
from pathlib import Path

from config import addresses
from config.environment import amount, days_to_keep, flag, read, weights, whole_number
from config.ops import logs
from config.stack import paths, roles
from config.stack.postgres import Postgres
from config.stack.redis import Redis

BASE_DIR = paths.ROOT
DATA_DIR = paths.data_dir()

# The site

SECRET_KEY = read("TALLYFEED_SECRET_KEY", str) or paths.secret_key(DATA_DIR)
DEBUG = read("TALLYFEED_DEBUG", flag, "false")
SITE_NAME = read("TALLYFEED_SITE_NAME", str, "Tallyfeed")
SIGNUP_OPEN = read("TALLYFEED_SIGNUP_OPEN", flag, "true")
TRUSTED_PROXIES = read("TALLYFEED_TRUSTED_PROXIES", whole_number, "0")
METRICS_TOKEN = read("TALLYFEED_METRICS_TOKEN", str)

_site = read("TALLYFEED_URL", addresses.site)
SITE_URL = _site.geturl() if _site else ""
ALLOWED_HOSTS = [_site.hostname] if _site else ["localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [_site.geturl()] if _site else []
if _site and _site.scheme == "https":
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # These two ask for HSTS on every subdomain and in browsers' built-in lists. That binds sites
    # other than this one, for years, so it is for the domain's owner to add at the proxy.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

_mail = read("TALLYFEED_EMAIL_URL", addresses.mail)
MAIL_ENABLED = bool(_mail.host)
EMAIL_BACKEND = "feed.mail.backend.QueueBackend"
EMAIL_HOST, EMAIL_PORT = _mail.host, _mail.port
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _mail.user, _mail.password
EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.starttls, _mail.tls
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = read("TALLYFEED_EMAIL_FROM", str, f"noreply@{ALLOWED_HOSTS[0]}")

TIME_ZONE = "UTC"
USE_I18N = False

# Django

INSTALLED_APPS = [
    "config",
    "feed",
    "feed.moderation",
    "feed.joining",
    "feed.importer",
    "feed.sources",
    "feed.images",
    "feed.site",
    "feed.spam",
    "feed.mail",
    "feed.notifications",
    "feed.stats",
    "ranking",
    "engagement",
    "feed.moderation.apps.ModerationAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_celery_beat",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "config.ops.middleware.operations",
    "feed.http.shedding.SheddingMiddleware",
    "feed.http.crowds.CrowdMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "feed.http.middleware.PolicyMiddleware",
    "feed.http.fairness.FairnessMiddleware",
    "feed.api.middleware.shortcut",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024

_templates = BASE_DIR / ("templates" if paths.IN_CHECKOUT else "config/templates")
_context = [
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "feed.pages.context.site",
]
TEMPLATES = [
    {  # The public pages.
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "DIRS": [_templates / "jinja2"],
        "OPTIONS": {
            "environment": "feed.pages.templating.environment",
            "context_processors": _context,
        },
    },
    {  # The admin.
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": ["django.template.context_processors.request", *_context]
        },
    },
]

STATIC_URL = "/static/"
STATIC_ROOT = DATA_DIR / "static"
_bucket = read("TALLYFEED_BUCKET_URL", addresses.bucket)
STORAGES = {
    "default": {"BACKEND": "feed.images.bucket.Bucket", "OPTIONS": _bucket}
    if _bucket
    else {"BACKEND": "feed.images.folder.Folder", "OPTIONS": {"location": DATA_DIR / "images"}},
    "staticfiles": {"BACKEND": "config.ops.assets.Storage"},
}
WHITENOISE_KEEP_ONLY_HASHED_FILES = True
# A file asked for by its plain name comes from its app, and is checked again on every use.
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0

# Accounts. Sessions live in Postgres, so losing Redis signs nobody out.

AUTH_USER_MODEL = "feed.User"
AUTHENTICATION_BACKENDS = ["feed.accounts.sessions.Backend"]
SESSION_ENGINE = "feed.accounts.sessions"
# The second verifies older hashes, which a sign-in then replaces.
PASSWORD_HASHERS = [
    "feed.accounts.hashers.Argon2",
    "django.contrib.auth.hashers.PBKDF2PasswordHasher",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"
CSRF_FAILURE_VIEW = "feed.moderation.unsent.csrf_failure"
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"

# Postgres and Redis

PGBOUNCER = read("TALLYFEED_PGBOUNCER", flag, "false")
STATEMENT_SECONDS = read("TALLYFEED_STATEMENT_SECONDS", amount, "10")

_database = read("DATABASE_URL", addresses.database, Postgres(DATA_DIR).url)
# Only statements sent through `engagement.storage.sql` are prepared; None turns that off.
_database["OPTIONS"]["prepare_threshold"] = None if PGBOUNCER else 5
DATABASES = {"default": {**_database, "DISABLE_SERVER_SIDE_CURSORS": PGBOUNCER}}

_redis = read("REDIS_URL", addresses.redis, Redis(DATA_DIR).url)
CACHES = {
    "default": {
        "BACKEND": "django_redis.cache.RedisCache",
        "LOCATION": _redis.cache_url,
        "KEY_PREFIX": "tallyfeed",
        "OPTIONS": _redis.cache_options,
    },
}

LOGGING = logs.configuration(
    [
        SECRET_KEY,
        METRICS_TOKEN,
        _mail.password,
        _database["PASSWORD"],
        _bucket.get("secret_key", ""),
        *_redis.passwords,
    ]
)

# Counting

REFRESH_SECONDS = 5
RECONCILE_SECONDS = 60
# The share of the clock that scheduled reconciles may keep one database connection busy.
RECONCILE_SHARE = read("TALLYFEED_RECONCILE_SHARE", amount, "0.05")

# Ranking

SEARCH_MODEL = read("TALLYFEED_SEARCH_MODEL", str, "Xenova/all-MiniLM-L6-v2")
MODEL_DIR = read("TALLYFEED_MODEL_DIR", Path, str(DATA_DIR / "models")).expanduser()
# Overrides, as `name=number,...`, of the weights that the ranking app defines and explains.
SEARCH_WEIGHTS = read("TALLYFEED_SEARCH_WEIGHTS", weights)
TRENDING_WEIGHTS = read("TALLYFEED_TRENDING_WEIGHTS", weights)

# History

# Whole days before today. Trending reads both the hours and the view rows of its window.
_window_days = math.ceil(max(48, min(1000, TRENDING_WEIGHTS.get("window_hours", 0))) / 24)
KEEP_HOUR_DAYS = max(8, _window_days)
KEEP_VIEW_DAYS = read("TALLYFEED_KEEP_VIEW_DAYS", days_to_keep(_window_days))

# Jobs

CELERY_BROKER_URL = _redis.broker_url
CELERY_BROKER_TRANSPORT_OPTIONS = _redis.broker_options
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# A Redis that is full, loading or demoted answers with errors, and a worker must outlast them.
CELERY_BROKER_CHANNEL_ERROR_RETRY = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_EXPIRES = None
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_ENABLE_PREFETCH_COUNT_REDUCTION = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
CELERY_BEAT_SCHEDULER = "config.ops.scheduler:Scheduler"
JOB_SECONDS = {
    "engagement.tasks.refresh": REFRESH_SECONDS,
    "engagement.tasks.reconcile": RECONCILE_SECONDS,
    "engagement.tasks.compact": 5,
    "engagement.tasks.tidy": 600,
    "ranking.tasks.embed": 3,
    "ranking.tasks.trend": 60,
    "ranking.tasks.rank_top": 10,
    "feed.tasks.purge": 5,
    "feed.tasks.render": 5,
    "feed.tasks.total": 2,
    "feed.tasks.tidy": 600,
    "feed.images.tasks.sweep": 5,
    "feed.mail.tasks.send": 2,
    "feed.notifications.tasks.deliver": 2,
    "feed.notifications.tasks.mail": 15,
    "feed.notifications.tasks.tidy": 600,
    "feed.joining.tasks.invite": 10,
    "feed.stats.tasks.refresh": 2,
    "feed.stats.tasks.recount": 60,
    "feed.moderation.tasks.catch_up": 5,
    "feed.moderation.tasks.watch": 30,
}
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds} for task, seconds in JOB_SECONDS.items()
}
# A job never overlaps itself in one worker, so with a thread to spare none can delay the refresh.
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = len(JOB_SECONDS) + 1

# The API

WEB_THREADS = roles.web_threads()
# Multiplies every rate limit and allowance in `feed.http`.
RATE_LIMIT_SCALE = read("TALLYFEED_RATE_LIMIT_SCALE", amount, "1")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "feed.api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticatedOrReadOnly"],
    "DEFAULT_THROTTLE_CLASSES": ["feed.api.throttling.RateLimit"],
    "DEFAULT_PARSER_CLASSES": ["feed.api.codec.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["feed.api.codec.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "feed.api.codec.IgnoreAccept",
    "DEFAULT_SCHEMA_CLASS": "feed.api.schema.Schema",
    "EXCEPTION_HANDLER": "feed.api.errors.handle",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Tallyfeed API",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
}
