import pytest
from playwright.sync_api import expect

from tests import factories, pictures


@pytest.mark.parametrize("script", [True, False], ids=["script", "no script"])
def test_a_member_sets_and_removes_their_picture(visit, script):
    page = visit("/settings/picture/", user=factories.user(), java_script_enabled=script)

    def save(content):
        file = {"name": "me.heic", "mimeType": "image/heic", "buffer": content}
        page.get_by_label("Choose a picture").set_input_files(file)
        page.get_by_role("button", name="Save").click()

    save(b"<svg/>")
    expect(page.get_by_text("This is not a JPEG")).to_be_visible()
    save(pictures.photo("HEIF"))
    picture = page.get_by_alt_text("Your current picture")
    expect(picture).to_have_js_property("naturalWidth", 48)
    page.get_by_role("button", name="Remove picture").click()
    expect(page.get_by_text("Your picture is removed.")).to_be_visible()
    expect(picture).to_have_count(0)
