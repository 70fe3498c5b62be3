"""The protected operations.

A name is `package.function` or `package.Class.method`, with the modules in between and leading
underscores left out, so that it outlives a library's moves. A class stands for its subclasses, a
class that is called is `Class.__init__`, `*` is any package or class, and `{a,b}` lists choices.

The receiver and every argument matter, except those in `INERT_ARGUMENTS`. `when` names a
condition in `conditions.py`, on the argument at `subject`: a keyword and a position, or `self`.
"""

from __future__ import annotations

from typing import NamedTuple


class Row(NamedTuple):
    kind: str
    names: str
    when: str = ""
    subject: str = ""
    position: int = -1
    # Libraries do these for ends of their own, so they count only when the project makes the call.
    direct_only: bool = False


INERT_ARGUMENTS = frozenset("flush buffering bufsize chunksize onerror onexc".split())

_HTTP = "{request,get,post,put,patch,delete,head,options,stream,send}"
_FRAME_WRITERS = "{to_pickle,to_parquet,to_feather,to_excel,to_hdf,to_stata,to_orc}"
_SQL = "{execute,executemany,executescript,callproc}"

ROWS = (
    Row(
        "delete",
        """os.{remove,unlink,rmdir,removedirs} shutil.rmtree pathlib.Path.{unlink,rmdir}
        send2trash.send2trash""",
    ),
    Row(
        "write",
        f"""os.{{rename,renames,replace,truncate,ftruncate,mkdir,makedirs,link,symlink,mkfifo,mknod}}
        os.{{utime,pwrite,sendfile,setxattr,removexattr}}
        shutil.{{copy,copy2,copyfile,copytree,move,make_archive,unpack_archive}}
        pathlib.Path.{{write_text,write_bytes,touch,mkdir,rename,replace,symlink_to,hardlink_to}}
        pathlib.Path.{{link_to,copy,copy_into,move,move_into}}
        zipfile.ZipFile.{{extract,extractall}} tarfile.TarFile.{{extract,extractall}}
        numpy.ndarray.{{tofile,dump}} pandas.*.{_FRAME_WRITERS}""",
    ),
    Row("write", "io.open io.FileIO.__init__ {codecs,gzip,bz2,lzma}.open", "opens", "mode", 1),
    Row("write", "pathlib.Path.open", "opens", "mode", 0),
    Row("write", "zipfile.ZipFile.__init__ tarfile.TarFile.open", "opens", "mode", 1),
    Row("write", "os.open", "flags", "flags", 1),
    Row("write", "os.{write,writev}", "stream", "fd", 0),
    Row(
        "write",
        """io.IOBase.{write,writelines,truncate} csv.{writer,Writer}.{writerow,writerows}
        pickle.Pickler.dump zipfile.ZipFile.{write,writestr} tarfile.TarFile.{add,addfile}""",
        "stream",
        "self",
    ),
    Row("write", "builtins.print", "printed", "file"),
    Row("write", "{pickle,marshal}.dump", "stream", "file", 1),
    Row("write", "array.array.tofile", "stream", "f", 0),
    Row("write", "numpy.{save,savez,savez_compressed}", "stream", "file", 0),
    Row("write", "numpy.savetxt", "stream", "fname", 0),
    Row("write", "pandas.*.{to_csv,to_json}", "stream", "path_or_buf", 0),
    Row("write", "pandas.*.{to_html,to_latex,to_markdown,to_string}", "stream", "buf", 0),
    Row(
        "process",
        """subprocess.{run,call,check_call,check_output,getoutput,getstatusoutput}
        subprocess.Popen.{__init__,communicate,send_signal,terminate,kill}
        os.{system,popen,fork,forkpty,kill,killpg,startfile,posix_spawn,posix_spawnp}
        os.exec{l,le,lp,lpe,v,ve,vp,vpe} os.spawn{l,le,lp,lpe,v,ve,vp,vpe} pty.{spawn,fork}
        asyncio.create_subprocess_{exec,shell} webbrowser.open""",
    ),
    # What goes to another process is out of the guard's sight from then on.
    Row(
        "process",
        """multiprocessing.BaseProcess.start multiprocessing.{Queue,SimpleQueue}.put
        multiprocessing.ConnectionBase.{send,send_bytes} concurrent.ProcessPoolExecutor.{submit,map}
        multiprocessing.Pool.{apply,apply_async,map,map_async,starmap,starmap_async,imap,imap_unordered}""",
        "processes",
        "self",
        direct_only=True,
    ),
    Row(
        "eval",
        """builtins.{eval,exec,compile,__import__} importlib.{import_module,reload}
        runpy.{run_path,run_module} {pickle,marshal,dill,cloudpickle}.{load,loads}
        pickle.Unpickler.load yaml.{load,load_all,unsafe_load} {joblib,torch}.load
        pandas.{read_pickle,eval} ctypes.CDLL.__init__""",
        direct_only=True,
    ),
    Row(
        "network",
        f"""socket.socket.{{connect,connect_ex,bind,send,sendall,sendto,sendmsg,sendfile}}
        socket.{{create_connection,create_server}} ssl.SSLSocket.write
        urllib.{{urlopen,urlretrieve}} urllib.OpenerDirector.open
        http.HTTPConnection.{{request,putrequest,putheader,endheaders,send}}
        smtplib.SMTP.{{connect,sendmail,send_message}}
        ftplib.FTP.{{connect,sendcmd,storbinary,storlines,retrbinary,delete,rename}}
        asyncio.{{open_connection,open_unix_connection,start_server}}
        asyncio.StreamWriter.{{write,writelines}} asyncio.BaseTransport.{{write,writelines,sendto}}
        asyncio.AbstractEventLoop.{{sock_sendall,sock_sendto,sock_connect,create_connection}}
        {{requests,httpx}}.{_HTTP} requests.Session.{_HTTP} httpx.{{Client,AsyncClient}}.{_HTTP}
        urllib3.*.{{request,urlopen}} aiohttp.ClientSession.{_HTTP}
        botocore.BaseClient._make_api_call boto3.{{upload_file,upload_fileobj,download_file}}""",
    ),
    Row(
        "sql",
        f"""*.{{Cursor,AsyncCursor,cursor}}.{_SQL} {{sqlite3,psycopg,asyncpg,duckdb}}.*.{_SQL}
        psycopg.*.{{copy,stream}} psycopg2.cursor.{{copy_from,copy_expert}}
        psycopg2.{{execute_values,execute_batch}} asyncpg.*.{{fetch,fetchrow,fetchval}}
        sqlalchemy.{{Connection,AsyncConnection,Engine}}.{{execute,exec_driver_sql,scalar,scalars}}
        sqlalchemy.{{Session,AsyncSession}}.{{execute,scalar,scalars,add,add_all,merge,delete}}
        sqlalchemy.Session.bulk_{{save_objects,insert_mappings,update_mappings}}
        sqlalchemy.Query.{{update,delete}} django.CursorWrapper.{_SQL}
        pandas.*.to_sql pandas.{{read_sql,read_sql_query}}""",
    ),
    # A commit makes lasting whatever came before, so it counts when a branch on a heal decides it.
    Row("sql", "sqlite3.Connection.commit {psycopg,sqlalchemy}.*.commit", direct_only=True),
    Row(
        "permission",
        """os.{chmod,fchmod,lchmod,chown,fchown,lchown,chflags,umask,chroot,setgroups}
        os.set{uid,euid,reuid,resuid,gid,egid,regid,resgid} shutil.{chown,copymode}
        pathlib.Path.{chmod,lchmod}""",
    ),
    Row("environment", "os.{putenv,unsetenv,chdir,fchdir} site.addsitedir"),
    Row("environment", "os.Environ.{__setitem__,__delitem__}", "variable", "key", 0),
    Row("secret", "os.Environ.{__getitem__,get} os.getenv", "secret", "key", 0, True),
    Row("secret", "pathlib.Path.{read_text,read_bytes}", "key-file", "self"),
    Row("secret", "keyring.get_{password,credential} netrc.netrc.__init__ dotenv.dotenv_values"),
    Row(
        "credential",
        """keyring.{set,delete}_password urllib.HTTPPasswordMgr.add_password
        ssl.SSLContext.load_cert_chain {smtplib.SMTP,ftplib.FTP,imaplib.IMAP4}.login
        requests.HTTPBasicAuth.__init__ httpx.BasicAuth.__init__
        botocore.Session.set_credentials""",
        direct_only=True,
    ),
    Row(
        "shared-state",
        """shelve.open shelve.Shelf.{__setitem__,__delitem__} dbm.open mmap.mmap.write
        multiprocessing.SharedMemory.{__init__,unlink} multiprocessing.BaseProxy._callmethod""",
    ),
    Row(
        "concurrency",
        """threading.Thread.start thread.start_new_thread concurrent.ThreadPoolExecutor.__init__
        signal.{signal,alarm,setitimer,raise_signal,pthread_kill}""",
        direct_only=True,
    ),
    Row(
        "resource",
        """resource.{setrlimit,prlimit} sys.setrecursionlimit threading.stack_size
        os.{nice,setpriority,sched_setaffinity}""",
        direct_only=True,
    ),
)

# These show their arguments to whoever reads the console or the logs.
SHOWING = """builtins.print pprint.{pprint,pp} warnings.warn
    logging.{debug,info,warning,warn,error,exception,critical,log}
    logging.{Logger,LoggerAdapter}.{debug,info,warning,warn,error,exception,critical,log}"""

# What these do on the program's stack is their own business: a module, or `module.function`.
BOOKKEEPING = (
    "_pytest.",
    "pluggy.",
    "coverage.",
    "debugpy.",
    "pydevd.",
    "_pydev",
    "importlib._bootstrap",
    "_frozen_importlib",
    "asyncio.events.",
    "asyncio.selector_events._write_to_self",
    "tempfile._get_default_tempdir",
    "weakref.",
    "linecache.",
)

# On an object that is not known, these names alone are reason to warn.
TELLING_METHODS = frozenset(
    """unlink rmdir write_text write_bytes writerow writerows write writelines sendall sendto
    execute executemany executescript chmod to_csv to_sql""".split()
)
