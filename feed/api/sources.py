"""What a source's backend does with its key."""

from django.http import HttpRequest, HttpResponse
from rest_framework.decorators import action
from rest_framework.exceptions import APIException, NotFound
from rest_framework.request import Request

from feed.api import codec, search, serializers, source_serializers, stats
from feed.api.authentication import HasKey, KeyAuthentication
from feed.api.base import FastViewSet
from feed.api.schema import operation
from feed.api.source_serializers import AnyItemQuery, IdQuery, ItemQuery, ReaderQuery, TopItemsQuery
from feed.posts import lists
from feed.sources import events, items, readers

# It holds 1,000 events of the longest ids, even if JSON escapes each of their characters.
MAX_BATCH_BYTES = 5 * 2**20


class BatchTooLarge(APIException):
    status_code = 413
    default_detail = f"Send a body of at most {MAX_BATCH_BYTES:,} bytes."


class BatchParser(codec.JSONParser):
    """It takes more than the rest of the site does, and runs only once the key is accepted."""

    def read(self, request: HttpRequest) -> bytes:
        body = request.read(MAX_BATCH_BYTES + 1)
        if len(body) > MAX_BATCH_BYTES:
            raise BatchTooLarge
        return body


class SourceViewSet(FastViewSet):
    parser_classes = [BatchParser]
    authentication_classes = [KeyAuthentication]
    permission_classes = [HasKey]
    throttle_scope = "service"

    @operation("send_item_events", serializers.Outcome, body=source_serializers.ItemEvents)
    @action(["post"], detail=False, url_name="source-events")
    def events(self, request: Request, name: str) -> HttpResponse:
        """Apply likes, unlikes and views by your own ids. Unknown items and readers are created.

        A bad event is rejected by its index and the others apply. Batches with `at` are safe to
        send again, in any order.
        """
        batch = self.validate_body(source_serializers.ItemEvents)["events"]
        return self.respond(events.apply(name, batch))

    @operation("save_items", source_serializers.Saved, body=source_serializers.Items)
    @action(["post"], detail=False, url_name="source-items")
    def items(self, request: Request, name: str) -> HttpResponse:
        """Create or update items. A field that is left out stays. One bad item refuses them all."""
        return self.respond(items.save(name, self.validate_body(source_serializers.Items)["items"]))

    @operation("delete_item", None, status=204, parameters=[IdQuery])
    @items.mapping.delete
    def delete_item(self, request: Request, name: str) -> HttpResponse:
        """Delete an item with its likes and views. Repeating it changes nothing."""
        items.delete(source=name, external_id=self.validate_query(IdQuery)["id"])
        return HttpResponse(status=204)

    @operation("forget_reader", None, status=204, parameters=[IdQuery])
    @action(["delete"], detail=False, url_name="source-readers")
    def readers(self, request: Request, name: str) -> HttpResponse:
        """Delete a reader's id and likes. Their views still count. Repeating it changes nothing."""
        readers.forget(source=name, external_id=self.validate_query(IdQuery)["id"])
        return HttpResponse(status=204)

    @operation(
        "list_trending_items",
        serializers.TrendingPage,
        parameters=[serializers.PageQuery, ReaderQuery],
    )
    @action(detail=False, url_name="source-trending")
    def trending(self, request: Request, name: str) -> HttpResponse:
        """Items with the most recent likes and views. `next` keeps to the first page's order."""
        page = lists.trending(reader_id=self._reader_id(name), source=name, paging=self._paging())
        order = page.order
        about = {"computed_at": order.computed_at, "current": order.current}
        return self.respond(self.paginate(lists.explained(page), order.next_cursor, **about))

    @operation(
        "search_items", serializers.SearchPage, parameters=[serializers.SearchQuery, ReaderQuery]
    )
    @action(detail=False, url_name="source-search")
    def search(self, request: Request, name: str) -> HttpResponse:
        """Items that match by meaning or by words. `best` also weighs their age and likes."""
        return search.respond(self, reader_id=self._reader_id(name), source=name)

    @operation("list_top_items", serializers.CardPage, parameters=[TopItemsQuery, ReaderQuery])
    @action(detail=False, url_name="source-top")
    def top(self, request: Request, name: str) -> HttpResponse:
        """The items published in a period, those with the most likes or views first."""
        filters = self.validate_query(TopItemsQuery)
        paging = lists.Paging(filters.pop("cursor", None), filters.pop("limit"))
        page = lists.top(reader_id=self._reader_id(name), source=name, paging=paging, **filters)
        return self.respond(self.paginate(page.cards, page.order.next_cursor))

    @operation(
        "list_items_for_reader",
        serializers.ForYouPage,
        parameters=[serializers.PageQuery, ReaderQuery],
    )
    @action(detail=False, url_path="for-you", url_name="source-for-you")
    def for_you(self, request: Request, name: str) -> HttpResponse:
        """The best items that the reader has not seen. An unknown reader gets a general list."""
        page = lists.for_you(reader_id=self._reader_id(name), source=name, paging=self._paging())
        return self.respond(self.paginate(lists.explained(page), page.order.next_cursor))

    @operation(
        "list_related_items",
        serializers.CardPage,
        parameters=[ItemQuery, serializers.PageQuery, ReaderQuery],
    )
    @action(detail=False, url_name="source-related")
    def related(self, request: Request, name: str) -> HttpResponse:
        """Up to 20 items about the same thing, the closest first."""
        post_id = self._post_id(name, self.validate_query(ItemQuery)["item"])
        reader_id, paging = self._reader_id(name), self._paging()
        page = lists.related(post_id, reader_id=reader_id, source=name, paging=paging)
        return self.respond(self.paginate(page.cards, page.order.next_cursor))

    @operation("read_source_stats", stats.Report, parameters=[AnyItemQuery, stats.Query])
    @action(detail=False, url_name="source-stats")
    def stats(self, request: Request, name: str) -> HttpResponse:
        """Likes and views over time, of the whole source or of one item."""
        item = self.validate_query(AnyItemQuery).get("item")
        return stats.respond(self, source=name, post_id=self._post_id(name, item) if item else None)

    def _post_id(self, source: str, item: str) -> int:
        if post_id := items.find(source, [item]).get(item):
            return post_id
        raise NotFound("There is no such item.")

    def _reader_id(self, source: str) -> int | None:
        """None for an unknown reader too, who has liked nothing."""
        reader = self.validate_query(ReaderQuery).get("reader")
        return readers.find(source, [reader]).get(reader) if reader else None

    def _paging(self) -> lists.Paging:
        return lists.Paging(**self.validate_query(serializers.PageQuery))
