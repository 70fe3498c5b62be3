"""The rows of the table of effects that say what a second call does. `table.py` has the form."""

from __future__ import annotations

from heal_guard.effects.lookup import Index
from heal_guard.effects.table import Row

# One of these that fails may already have put out a part. Any other puts out all or nothing.
PIECEMEAL = Index(
    [
        Row(
            names="""io.IOBase.writelines csv.{writer,Writer,DictWriter}.writerows json.dump
            pickle.dump pickle.Pickler.dump numpy.{save,savez,savez_compressed,savetxt}
            pandas.*.{to_csv,to_json,to_html,to_string} *.*.{executemany,executescript}
            psycopg2.{execute_values,execute_batch} sqlalchemy.Session.add_all
            socket.socket.sendall builtins.list.extend collections.deque.extend"""
        )
    ]
)

# One call of these stores many items.
IN_BULK = Index(
    [
        Row(
            names="""builtins.list.extend io.IOBase.writelines csv.writer.writerows *.*.executemany
            pandas.{concat,*.to_csv,*.to_sql,*.to_parquet} psycopg2.{execute_values,execute_batch}
            sqlalchemy.Session.{add_all,bulk_save_objects,bulk_insert_mappings}
            django.QuerySet.{bulk_create,bulk_update} pymongo.Collection.insert_many"""
        )
    ]
)

# A second call of one of these holds the item twice, where a second `set.add` changes nothing.
ADDING = Index(
    [
        Row(
            names="""{builtins.list,collections.deque}.{append,appendleft,insert,extend,extendleft}
            {builtins.bytearray,array.array}.{append,extend} collections.Counter.{update,subtract}
            {queue.Queue,queue.SimpleQueue,asyncio.Queue}.{put,put_nowait,task_done}
            heapq.heappush bisect.insort{,_left,_right} hashlib.HASH.update
            openpyxl.{Worksheet,WriteOnlyWorksheet}.append openpyxl.Workbook.create_sheet"""
        )
    ]
)

_HTTP = "{requests,httpx,requests.Session,httpx.Client,httpx.AsyncClient,aiohttp.ClientSession}"

# Network calls that may only ask. They do if `subject` is absent, or names a safe method.
ASKING = Index(
    [
        Row(
            names=f"""{_HTTP}.{{get,head,options}} urllib.urlretrieve boto3.download_file
            socket.socket.{{connect,connect_ex}} socket.create_connection smtplib.SMTP.connect
            ftplib.FTP.{{connect,retrbinary}} asyncio.{{open_connection,open_unix_connection}}"""
        ),
        Row(
            names=f"""{_HTTP}.{{request,stream}} urllib3.*.{{request,urlopen}}
            http.HTTPConnection.{{request,putrequest}}""",
            subject="0 method",
        ),
        Row(names="urllib.urlopen urllib.OpenerDirector.open", subject="1 data"),
        Row(names="urllib.Request.__init__", subject="1 data method"),
    ]
)
