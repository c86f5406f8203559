from django.conf import settings
from django.db import models
from vote.models import VoteModel


class Post(models.Model):
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    title = models.CharField(max_length=300)
    body = models.TextField()
    created_at = models.DateTimeField(db_index=True)
    like_count = models.IntegerField(db_default=0)
    hits = models.IntegerField(db_default=0)

    def __str__(self):
        return self.title


class Like(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, db_index=False)
    post = models.ForeignKey(Post, models.CASCADE)
    created_at = models.DateTimeField(auto_now_add=True, null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "post"], name="one_like")]

    def __str__(self):
        return f"Like of {self.post_id}"


class VotedPost(VoteModel):
    title = models.CharField(max_length=300)
