"""The rows of the table of effects for calls that are not protected. `table.py` explains a row.

A function that takes a path or a stream to read from `consumes` it. Where a function can be told
to write its result into an array, `changes` has that argument.
"""

from __future__ import annotations

from heal_guard.effects.table import Row

_DICT = "{builtins.dict,builtins.mappingproxy,collections.{OrderedDict,defaultdict,Counter}}"
_LIST = "{builtins.list,collections.deque}"
_SET = "builtins.{set,frozenset}"
_FRAME = "pandas.{DataFrame,Series,Index}"
_GROUPS = "pandas.{GroupBy,Resampler,BaseWindow}"
_TOTALS = "{sum,prod,mean,std,var,min,max,any,all,argmin,argmax,cumsum,cumprod}"
_CURSOR = "{sqlite3.Cursor,psycopg.Cursor,psycopg2.cursor}"
_HOOKS = "cls object_hook object_pairs_hook parse_float parse_int parse_constant"
_LOG = "{debug,info,warning,warn,error,exception,critical,log}"

_PYTHON = {
    f"""builtins.{{abs,all,any,ascii,bin,callable,chr,format,hasattr,hash,hex,id,isinstance,len}}
    builtins.{{issubclass,oct,ord,pow,round}} {{math,cmath,unicodedata}}.* os.fspath
    builtins.{{str,bytes,int,bool,float,complex}}.* decimal.Decimal.* fractions.Fraction.*
    datetime.{{date,time,datetime,timedelta,timezone}}.* abc._abc_{{instance,subclass}}check
    {_LIST}.{{count,index}} builtins.{{tuple,range}}.{{count,index}} builtins.slice.__init__
    {_SET}.{{isdisjoint,issubset,issuperset}} io.IOBase.{{tell,fileno,isatty,getvalue}}
    statistics.{{mean,fmean,median,stdev,pstdev,variance,pvariance}} bisect.bisect{{,_left,_right}}
    {{posixpath,ntpath,genericpath}}.* os.{{getcwd,getpid,cpu_count,fsdecode,fsencode}}
    os._path_normpath pathlib.PurePath.{{as_posix,as_uri,is_absolute,is_relative_to,match}}
    pathlib.Path.{{exists,is_file,is_dir,is_symlink}} fnmatch.fnmatch re.escape html.{{,un}}escape
    time.{{time,time_ns,monotonic,perf_counter,strftime,mktime}} uuid.uuid{{3,4,5}}
    textwrap.{{dedent,fill,indent,shorten}} base64.{{,urlsafe_}}b64{{en,de}}code struct.pack
    zlib.{{compress,decompress,crc32}} gzip.{{,de}}compress shlex.{{quote,join}} pprint.pformat
    urllib.{{quote,quote_plus,unquote,unquote_plus,urlencode,urljoin}}
    hashlib.HASH.{{digest,hexdigest}} email.parsedate_to_datetime zoneinfo.ZoneInfo.__init__
    queue.{{Queue,SimpleQueue}}.{{qsize,empty}} threading.Event.is_set logging.Logger.isEnabledFor
    xml.{{Element,ElementTree}}.findtext xml.tostring email.Message.as_{{string,bytes}}
    configparser.RawConfigParser.{{getint,getfloat,getboolean,has_option,has_section}}
    pydantic.BaseModel.{{model_dump_json,json}} collections.Counter.total string.Formatter.format
    socket.socket.getsockname""": Row(returns="atom"),
    """builtins.{str,bytes}.{split,rsplit,splitlines,partition,rpartition} builtins.{dir,divmod}
    builtins.range.__init__ {posixpath,ntpath}.{split,splitext,splitdrive} os.listdir glob.glob
    re.findall re.Pattern.findall re.split re.Pattern.split re.Match.{group,groups,groupdict,span}
    re.Match.{start,end} tomllib.loads ast.literal_eval struct.unpack shlex.split
    textwrap.wrap urllib.parse_qs{,l} requests.Response.json numpy.ndarray.{tolist,item}
    numpy.generic.{tolist,item}""": Row(returns="data"),
    "re.{sub,subn} re.Pattern.{sub,subn}": Row(returns="data", calls="*"),
    "json.dumps pickle.dumps builtins.repr builtins.str.{__init__,join}": Row(
        content="0", calls="default cls", returns="atom"
    ),
    "json.loads": Row(returns="data", calls=_HOOKS),
    "re.compile": Row(returns="re.Pattern"),
    "re.{match,search,fullmatch} re.Pattern.{match,search,fullmatch}": Row(returns="re.Match"),
    "hashlib.{new,{,openssl_}{md5,sha1,sha256,sha512}}": Row(returns="hashlib.HASH"),
    """builtins.{type,object}.__init__ copy.deepcopy dataclasses.{asdict,astuple}
    os.stat pathlib.Path.stat time.{strptime,gmtime,localtime} urllib.{urlparse,urlsplit}
    re.finditer re.Pattern.finditer requests.Response.raise_for_status""": Row(),
    """pathlib.{PurePath,Path}.{__init__,joinpath,with_name,with_stem,with_suffix,relative_to}
    pathlib.Path.{resolve,absolute,expanduser,home,cwd}""": Row(returns="pathlib.Path"),
    "pathlib.Path.{glob,rglob,iterdir}": Row(returns="list pathlib.Path"),
    # Containers, and what runs through them.
    f"""builtins.{{list,tuple,set,frozenset}}.__init__ collections.deque.__init__ {_LIST}.copy
    {_SET}.{{copy,union,intersection,difference,symmetric_difference}} {_DICT}.keys
    builtins.reversed.__init__ itertools.{{chain,islice}}.__init__""": Row(
        keeps="self *", returns="list"
    ),
    "builtins.sorted heapq.{nlargest,nsmallest}": Row(keeps="*", calls="key", returns="list"),
    "builtins.{enumerate,zip}.__init__": Row(keeps="*", returns="rows"),
    f"{_DICT}.items collections.Counter.most_common": Row(keeps="self", returns="rows"),
    f"{_DICT}.values": Row(keeps="self", returns="values"),
    f"""builtins.dict.__init__ collections.{{OrderedDict,Counter}}.__init__
    {_DICT}.{{copy,fromkeys}}""": Row(keeps="self *", returns="dict"),
    "collections.defaultdict.__init__": Row(keeps="*", calls="0", returns="dict"),
    """copy.copy dataclasses.replace types.SimpleNamespace.__init__ builtins.BaseException.__init__
    itertools.{product,permutations,combinations,zip_longest,pairwise,batched}.__init__
    operator.itemgetter.__init__ builtins.{bytearray,super}.__init__ builtins.sum""": Row(
        keeps="*"
    ),
    """builtins.{map,filter}.__init__ builtins.iter functools.reduce functools.partial.__init__
    itertools.{groupby,starmap,takewhile,dropwhile,accumulate}.__init__""": Row(
        keeps="*", calls="*"
    ),
    f"{_DICT}.get": Row(shares="self 1", returns="member"),
    "builtins.{min,max}": Row(shares="*", calls="key", returns="member"),
    "builtins.getattr builtins.memoryview.__init__": Row(shares="*"),
    "builtins.memoryview.{cast,toreadonly} io.BytesIO.getbuffer": Row(shares="self"),
    f"""{_LIST}.{{append,appendleft,insert,extend,extendleft}} builtins.set.{{add,update}}
    {_DICT}.update collections.Counter.subtract queue.{{Queue,SimpleQueue}}.{{put,put_nowait}}
    asyncio.Queue.{{put,put_nowait}}""": Row(changes="self", keeps="*", returns="atom"),
    f"{_DICT}.setdefault": Row(changes="self", keeps="*", shares="self 1", returns="member"),
    f"""{_LIST}.{{remove,clear,reverse,rotate}} {_DICT}.{{clear,move_to_end}} hashlib.HASH.update
    builtins.set.{{remove,discard,clear,{{difference,intersection,symmetric_difference}}_update}}
    builtins.bytearray.{{append,extend,insert,remove,clear,reverse}} array.array.{{append,extend}}
    io.IOBase.{{seek,flush,close,reconfigure}} {{queue,asyncio}}.Queue.task_done
    sqlite3.{{Connection,Cursor}}.close""": Row(changes="self", returns="atom"),
    "builtins.list.sort": Row(changes="self", calls="key", returns="atom"),
    f"""{_LIST}.{{pop,popleft}} {_DICT}.{{pop,popitem}} builtins.set.pop
    {{queue.Queue,queue.SimpleQueue,asyncio.Queue}}.{{get,get_nowait}}""": Row(
        changes="self", consumes="self", shares="self *", returns="member"
    ),
    "builtins.{next,anext} heapq.{heappop,heappushpop,heapreplace}": Row(
        changes="0", consumes="0", shares="*", returns="member"
    ),
    """heapq.{heappush,heapify} bisect.insort{,_left,_right} builtins.{setattr,delattr}
    operator.{setitem,delitem}""": Row(changes="0", keeps="1+", returns="atom"),
    "builtins.{generator,coroutine}.{send,throw,__next__} multiprocessing.Queue.get": Row(
        changes="self", consumes="self", keeps="*"
    ),
    """collections.{Mapping,UserDict,ChainMap}.{get,keys,values,items,copy}
    collections.ChainMap.{__init__,new_child} collections.Counter.elements
    configparser.{RawConfigParser,SectionProxy}.{get,items,options,sections,defaults}
    xml.{Element,ElementTree}.{get,find,findall,iter,iterfind,items,keys,getroot}
    email.Message.{get,get_all} pydantic.BaseModel.{__init__,model_dump,model_copy,dict,copy}
    pydantic.BaseModel.model_validate{,_json} logging.Logger.getChild
    jinja2.Environment.{get_template,from_string,select_template,list_templates}
    sqlalchemy.{Select,Update,Delete,Insert,Query}.{where,filter,filter_by,values,order_by,limit}
    sqlalchemy.select""": Row(shares="self *"),
    "jinja2.Template.{render,generate}": Row(calls="*"),
    "yaml.{dump,safe_dump} argparse.ArgumentParser.parse_args": Row(
        changes="1 stream namespace", shares="namespace"
    ),
    # Streams and cursors.
    f"""io.IOBase.{{read,read1,readline,readlines}} socket.socket.{{recv,recvfrom}}
    {_CURSOR}.{{fetchone,fetchmany,fetchall}}""": Row(
        changes="self", consumes="self", returns="data"
    ),
    "io.IOBase.readinto socket.socket.recv_into": Row(changes="self 0", consumes="self"),
    "sqlalchemy.{Result,ScalarResult}.{fetchone,fetchmany,fetchall,all,first,one,scalar}": Row(
        changes="self", consumes="self", shares="self"
    ),
    "json.load tomllib.load yaml.safe_load os.read": Row(
        consumes="0 fp", calls=_HOOKS, returns="data"
    ),
    "csv.reader csv.DictReader.__init__": Row(consumes="0 f", keeps="0 f", returns="data"),
    """pandas.read_{csv,table,json,excel,parquet,feather} numpy.{loadtxt,genfromtxt,fromfile}
    xml.parse openpyxl.load_workbook""": Row(consumes="*", calls="*"),
    "csv.writer": Row(shares="0", returns="csv.writer"),
    "csv.DictWriter.__init__ pickle.Pickler.__init__": Row(shares="0 f file", keeps="*"),
    "io.{StringIO,BytesIO}.__init__": Row(returns="io.StringIO"),
    "sqlite3.connect": Row(changes="outside", returns="sqlite3.Connection"),
    "sqlite3.Connection.cursor": Row(shares="self", returns="sqlite3.Cursor"),
    "psycopg.Connection.cursor": Row(shares="self", returns="psycopg.Cursor"),
    "psycopg.Connection.connect": Row(changes="outside", returns="psycopg.Connection"),
    "socket.socketpair": Row(changes="outside", returns="list socket.socket"),
    "socket.socket.__init__ requests.Session.__init__": Row(changes="outside"),
    # The console, the logs, the clock and a module's own state.
    f"""logging.{_LOG} logging.{{Logger,LoggerAdapter}}.{_LOG} pprint.{{pprint,pp}} warnings.warn
    time.sleep csv.field_size_limit""": Row(changes="outside", returns="atom"),
    "logging.getLogger": Row(changes="outside", returns="logging.Logger"),
    "random.Random.{random,randint,randrange,uniform,seed}": Row(changes="self", returns="atom"),
    "random.Random.{choice,choices,sample}": Row(changes="self", shares="*"),
    "random.Random.shuffle numpy.{RandomState,Generator}.shuffle": Row(changes="self 0 x"),
    "sys.exit os._exit": Row(changes="outside", returns="never"),
}

_ARRAYS = {
    """numpy.{array,copy,zeros,ones,empty,full,arange,linspace,eye,identity,where,nonzero,unique}
    numpy.{zeros,ones,empty,full}_like numpy.{sort,argsort,append,insert,delete,tile,repeat,roll}
    numpy.{hstack,vstack,column_stack,pad,interp,trapz,trapezoid,gradient,convolve,histogram,cov}
    numpy.{corrcoef,polyfit,polyval,average,bincount,searchsorted,isin,isclose,allclose,norm,inv}
    numpy.{solve,array_equal,count_nonzero,fftfreq,rfftfreq} numpy.{generic,dtype}.__init__
    numpy.ndarray.{copy,flatten,nonzero,argsort,tobytes}""": Row(returns="numpy.ndarray"),
    f"""numpy.ndarray.{_TOTALS} numpy.generic.{_TOTALS} numpy.ndarray.{{round,clip,dot,take}}
    numpy.{{abs,absolute,sqrt,square,exp,log,log2,log10,log1p,sin,cos,tan,tanh,floor,ceil,rint}}
    numpy.{{sign,negative,isnan,isinf,isfinite,logical_not}}""": Row(
        changes="out 1+", shares="out 1+", returns="numpy.ndarray"
    ),
    f"""numpy.{_TOTALS} numpy.nan{{sum,mean,std,var,min,max}} numpy.{{round,around,clip,dot,take}}
    numpy.{{add,subtract,multiply,divide,power,maximum,minimum,matmul,logical_and,logical_or}}
    numpy.{{concatenate,stack,outer,fft,rfft,ifft,irfft}}""": Row(
        changes="out 2+", shares="out 2+", returns="numpy.ndarray"
    ),
    "numpy.{,nan}{median,percentile,quantile} numpy.nan_to_num": Row(
        changes="0 out", only_with="out overwrite_input copy", returns="numpy.ndarray"
    ),
    """numpy.{asarray,asanyarray,ascontiguousarray,frombuffer,reshape,ravel,squeeze,transpose,diff}
    numpy.{swapaxes,moveaxis,expand_dims,atleast_1d,atleast_2d,broadcast_to,flip,diag,diagonal}
    numpy.ndarray.{view,reshape,ravel,squeeze,transpose,swapaxes,diagonal,astype}""": Row(
        shares="self *", returns="numpy.ndarray"
    ),
    "numpy.ndarray.{fill,sort,put,resize,partition,itemset,setflags}": Row(changes="self"),
    "numpy.{copyto,put,put_along_axis,place,putmask,fill_diagonal}": Row(changes="0 a dst arr"),
    f"""{_FRAME}.{_TOTALS} {_FRAME}.{{median,quantile,count,nunique,unique,describe,value_counts}}
    {_FRAME}.{{isna,isnull,notna,notnull,isin,between,duplicated,idxmin,idxmax,equals,corr,abs}}
    {_FRAME}.{{round,diff,pct_change,rank,merge,join,melt,pivot,nlargest,nsmallest,tolist,to_list}}
    {_FRAME}.{{to_dict,add,sub,mul,div}} {_GROUPS}.{_TOTALS} {_GROUPS}.{{count,size,median}}
    pandas.{{isna,isnull,notna,notnull,merge,cut,qcut,get_dummies,date_range}}
    pandas.{{Timestamp,Timedelta}}.*
    pandas.StringMethods.{{strip,lower,upper,title,split,replace,contains}}""": Row(),
    # Before pandas 3 these may give a view, and `copy(deep=False)` does.
    f"""{_FRAME}.{{copy,head,tail,get,astype,to_numpy,to_frame,transpose,squeeze,reindex,shift}}
    {_FRAME}.{{items,iterrows,itertuples,rolling,resample,explode}} pandas.Series.__init__
    pandas.to_{{datetime,numeric,timedelta}}""": Row(shares="self *"),
    "pandas.concat pandas.DataFrame.__init__": Row(shares="*", returns="pandas.DataFrame"),
    f"""{_FRAME}.{{apply,map,agg,aggregate,transform,pipe,assign,groupby,pivot_table}}
    {_GROUPS}.{{apply,agg,aggregate,transform,filter}}""": Row(shares="self *", calls="*"),
    f"""{_FRAME}.{{drop,dropna,drop_duplicates,fillna,ffill,bfill,interpolate,replace,rename,clip}}
    {_FRAME}.{{where,mask,sort_values,sort_index,set_index,reset_index,rename_axis}}""": Row(
        changes="self", only_with="inplace", shares="self", calls="*"
    ),
    "pandas.{DataFrame,Series}.update pandas.DataFrame.insert": Row(changes="self", keeps="*"),
    "pandas.{DataFrame,Series}.pop": Row(changes="self", consumes="self", shares="self"),
    """openpyxl.{Worksheet,WriteOnlyWorksheet}.{append,cell} openpyxl.Workbook.create_sheet""": Row(
        changes="self", keeps="*", shares="self"
    ),
}

ROWS = tuple(row._replace(names=names) for names, row in {**_PYTHON, **_ARRAYS}.items())
