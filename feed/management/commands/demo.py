from typing import Any

from django.core.management.base import BaseCommand

from feed.demo import blog, community
from feed.models import Post


class Command(BaseCommand):
    help = "Fill an empty site with a small demo community, and print a sign-in."

    def handle(self, **options: Any) -> None:
        try:
            password = community.create()
        except community.SiteNotEmpty:
            self.stdout.write("This site already has accounts, so no demo was added.")
            return
        blog.create()
        self.stdout.write(
            f"Added a demo community with {Post.objects.filter(unlisted=False).count()} posts,"
            " and a blog at /demo/blog/ that counts as another site would.\n"
            f"Sign in as {community.USERNAME} with the password {password}\n"
            f"It is shown only once; `changepassword {community.USERNAME}` sets another."
        )
