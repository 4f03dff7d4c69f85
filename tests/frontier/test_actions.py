"""With credentials, no link that acts on the site is followed."""

import pytest
from running import crawled
from sites import links

from acrawl.frontier.actions import acts

ACTING = [
    "/wp-admin/post.php?post=7&action=trash&_wpnonce=3f2a",
    "/wp-admin/comment.php?c=3&action=approvecomment&_wpnonce=3f2a",
    "/wp-admin/post-new.php",
    "/wp-admin/post.php?post=7&action=edit",
    "/wp-admin/site-editor.php",
    "/wp-admin/customize.php?return=x",
    "/index.php?option=com_content&task=article.edit&id=3",
    "/wp-admin/index.php?_wpnonce=3f2a",
    "/shop/?add-to-cart=12",
    "/cart/add?id=5",
    "/index.php?route=checkout/cart/remove&key=2",
    "/index.php?title=Home&action=watch",
    "/index.php?title=Home&action=rollback&from=Bob&token=a%2B",
    "/doku.php?id=start&do=revert&sectok=1",
    "/course/view.php?id=2&sesskey=abc",
    "/index.php?option=com_users&0123456789abcdef0123456789abcdef=1",
    "/posts/12/delete",
    "/posts/delete/12/",
    "/Posts/DeleteItem.aspx?id=4",
    "/orders/17/cancel",
    "/vote?id=8&how=up",
    "/items?delete=4",
    "/list.html?op=remove_item&id=3",
    "/account?authenticity_token=x",
    "/a?csrfmiddlewaretoken=x",
]
READING = [
    "/",
    "/blog/how-to-delete-a-file/",
    "/docs/sql-delete.html",
    "/docs/install",
    "/archive/2024",
    "/archive/2024/05/a-post",
    "/news/12",
    "/about/editor",
    "/static/reset.css?ver=2",
    "/files/report.pdf?token=signed",
    "/search?q=delete",
    "/list?pageToken=abc",
    "/list?sort=new&page=2",
    "/index.php?title=Delete&action=history",
    "/wp-admin/edit.php?post_type=page",
]


@pytest.mark.parametrize("path", ACTING + READING)
def test_links_that_act_are_told_from_those_that_read(path):
    assert acts("https://site.test" + path) is (path in ACTING)


async def test_only_a_crawl_with_credentials_leaves_them_out(serve):
    site = await serve({"/": links(*ACTING, *READING), "*": links()})
    _, summary = await crawled(site.url(), headers={"Cookie": "id=1"}, robots=False)
    assert (set(site.paths), summary["left_out"]) == (set(READING), {"action": len(ACTING)})
    await crawled(site.url())
    assert set(site.paths) == {*ACTING, *READING}
