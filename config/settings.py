"""Every setting, read from the environment. docs/operations.md has the table."""

from pathlib import Path

import environ

from config import services
from config.stack import paths
from config.stack.postgres import Postgres
from config.stack.redis import Redis

env = environ.Env()

BASE_DIR = paths.ROOT
DATA_DIR = paths.data_dir()

# The site

SECRET_KEY = env.str("TALLYFEED_SECRET_KEY", "") or paths.secret_key(DATA_DIR)
DEBUG = env.bool("TALLYFEED_DEBUG", False)
SITE_NAME = env.str("TALLYFEED_SITE_NAME", "Tallyfeed")
SIGNUP_OPEN = env.bool("TALLYFEED_SIGNUP_OPEN", True)
TRUSTED_PROXIES = env.int("TALLYFEED_TRUSTED_PROXIES", 0)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]

EMAIL_URL = env.str("TALLYFEED_EMAIL_URL", "")
MAIL_ENABLED = bool(EMAIL_URL)

TIME_ZONE = "UTC"
USE_I18N = False

# Django

INSTALLED_APPS = [
    "config",
    "feed",
    "feed.moderation",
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
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "feed.middleware.ResponsePolicyMiddleware",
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

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "feed.pages.context.site",
            ],
        },
    },
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

# Accounts. Sessions live in Postgres, so losing Redis signs nobody out.

AUTH_USER_MODEL = "feed.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"
CSRF_FAILURE_VIEW = "feed.errors.csrf_failure"
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"

# Postgres and Redis

DATABASE_URL = env.str("DATABASE_URL", "") or Postgres(DATA_DIR).url
DATABASES = {"default": services.database(DATABASE_URL)}

REDIS_URL = env.str("REDIS_URL", "") or Redis(DATA_DIR).url
CACHES = {
    "default": {
        "BACKEND": "django_redis.cache.RedisCache",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": "tallyfeed",
        "OPTIONS": {"SOCKET_CONNECT_TIMEOUT": 0.25, "SOCKET_TIMEOUT": 0.25},
    },
}

# Counting

REFRESH_SECONDS = 5
RECONCILE_SECONDS = 60
# The share of the clock that scheduled reconciles may keep one database connection busy.
RECONCILE_SHARE = env.float("TALLYFEED_RECONCILE_SHARE", 0.05)

# Ranking

SEARCH_MODEL = env.str("TALLYFEED_SEARCH_MODEL", "Xenova/all-MiniLM-L6-v2")
MODEL_DIR = Path(env.str("TALLYFEED_MODEL_DIR", str(DATA_DIR / "models")))
# Overrides, as `name=number,...`, of the weights that the ranking app defines and explains.
SEARCH_WEIGHTS = env.dict("TALLYFEED_SEARCH_WEIGHTS", {"value": float}, {})
TRENDING_WEIGHTS = env.dict("TALLYFEED_TRENDING_WEIGHTS", {"value": float}, {})

# Jobs

CELERY_BROKER_URL = services.broker_url(REDIS_URL)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
JOB_SECONDS = {
    "engagement.tasks.refresh": REFRESH_SECONDS,
    "engagement.tasks.reconcile": RECONCILE_SECONDS,
    "engagement.tasks.tidy": 600,
    "ranking.tasks.embed": 3,
    "ranking.tasks.trend": 60,
    "feed.tasks.purge": 5,
    "feed.tasks.tidy": 600,
}
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expire_seconds": max(seconds, 10)}}
    for task, seconds in JOB_SECONDS.items()
}
# A job never overlaps itself in one worker, so with a thread to spare none can delay the refresh.
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = len(JOB_SECONDS) + 1

# The API

# Multiplies every rate limit in `feed.ratelimits`.
RATE_LIMIT_SCALE = env.float("TALLYFEED_RATE_LIMIT_SCALE", 1)

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "feed.api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticatedOrReadOnly"],
    "DEFAULT_PARSER_CLASSES": ["feed.api.codec.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["feed.api.codec.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "feed.api.codec.AlwaysJSON",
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
