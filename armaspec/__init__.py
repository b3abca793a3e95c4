from armaspec.errors import InputError
from armaspec.process import Process
