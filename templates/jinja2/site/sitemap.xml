<?xml version="1.0" encoding="UTF-8"?>
<{{ root }} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for path, changed_at in entries %}
<{{ tag }}><loc>{{ origin }}{{ path }}</loc>{% if changed_at %}<lastmod>{{ changed_at.isoformat(timespec="seconds") }}</lastmod>{% endif %}</{{ tag }}>
{% endfor %}
</{{ root }}>
