from jobwatt.net import collect, compare, dump, dump_html, summarize

__all__ = ["collect", "compare", "dump", "dump_html", "summarize"]
