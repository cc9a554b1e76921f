/* jobwatt._marks, on the stable ABI. The interpreter's lock guards all that is here. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <errno.h>

#include "region/region.h"

#define BUCKET_BITS 10

struct region {
    PyObject base;
    PyObject *text, *bytes;
    struct region_name name;
    size_t open_count;
};

/*
 * An open "with" block. Tasks and generators interleave on a thread, so each block has a stream of
 * its own, and is found again by the frame that entered it.
 */
struct block {
    struct block *next;
    const struct region *region;
    const void *frame; /* compared, never followed */
    uint64_t serial;
    struct region_stream stream;
};

static struct block *buckets[1 << BUCKET_BITS], *spare_blocks;
static uint64_t last_serial;

/* Py_RETURN_NONE, in later headers, leaves out the reference that earlier Pythons need. */
static PyObject *none(void)
{
    Py_IncRef(Py_None);
    return Py_None;
}

static struct block **bucket_of(const void *frame)
{
    return &buckets[(uintptr_t)frame * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

/* The link to the region's latest block, or NULL. */
static struct block **find_latest(const struct region *region)
{
    struct block **latest = NULL;
    for (size_t i = 0; region->open_count && i < 1 << BUCKET_BITS; i++) {
        for (struct block **link = &buckets[i]; *link; link = &(*link)->next) {
            if ((*link)->region == region && (!latest || (*link)->serial > (*latest)->serial))
                latest = link;
        }
    }
    return latest;
}

static PyObject *enter_frame(PyObject *self, PyObject *frame)
{
    struct region *region = (struct region *)self;
    struct block *block = spare_blocks ? spare_blocks : calloc(1, sizeof *block);
    if (!block)
        return PyErr_NoMemory();
    spare_blocks = block->next;
    block->region = region;
    block->frame = frame;
    block->serial = ++last_serial;
    block->next = *bucket_of(frame);
    *bucket_of(frame) = block;
    region->open_count++;
    region_begin(&region->name, &block->stream);
    return none();
}

static struct block *take_block(struct region *region, struct block **link)
{
    struct block *block = *link;
    *link = block->next;
    region->open_count--;
    return block;
}

static PyObject *exit_frame(PyObject *self, PyObject *frame)
{
    struct region *region = (struct region *)self;
    struct block **link = bucket_of(frame);
    while (*link && ((*link)->region != region || (*link)->frame != frame))
        link = &(*link)->next;
    /* An ExitStack, or a callback, leaves from another frame. */
    if (*link || (link = find_latest(region))) {
        struct block *block = take_block(region, link);
        region_end(&region->name, &block->stream);
        block->next = spare_blocks;
        spare_blocks = block;
    }
    return none();
}

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    return enter_frame(self, (PyObject *)PyEval_GetFrame());
}

static PyObject *leave(PyObject *self, PyObject *Py_UNUSED(exception))
{
    return exit_frame(self, (PyObject *)PyEval_GetFrame());
}

static PyObject *begin(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    region_begin(&((struct region *)self)->name, NULL);
    return none();
}

static PyObject *end(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    region_end(&((struct region *)self)->name, NULL);
    return none();
}

/* Any string makes a name of its own, even with a lone surrogate or a null character. */
static PyObject *encode(PyObject *text)
{
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
    if (!bytes || strlen(PyBytes_AsString(bytes)) == (size_t)PyBytes_Size(bytes))
        return bytes;
    PyObject *escaped = PyObject_CallMethod(bytes, "replace", "cy", 0, "\\x00");
    Py_DecRef(bytes);
    return escaped;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"name", NULL};
    PyObject *text, *bytes;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "U:region", names, &text) ||
        !(bytes = encode(text)))
        return NULL;
    struct region *region = (struct region *)PyType_GenericAlloc(type, 0);
    if (!region) {
        Py_DecRef(bytes);
        return NULL;
    }
    Py_IncRef(text);
    region->text = text;
    region->bytes = bytes;
    region->name.text = PyBytes_AsString(bytes);
    return &region->base;
}

static void destroy(PyObject *self)
{
    struct region *region = (struct region *)self;
    PyTypeObject *type = Py_TYPE(self);
    for (struct block **link; (link = find_latest(region));)
        free(take_block(region, link));
    Py_DecRef(region->text);
    Py_DecRef(region->bytes);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DecRef((PyObject *)type);
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure))
{
    Py_IncRef(((struct region *)self)->text);
    return ((struct region *)self)->text;
}

static PyObject *attach(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *address;
    if (!PyArg_ParseTuple(arguments, "s", &address))
        return NULL;
    errno = -region_attach(address);
    return errno ? PyErr_SetFromErrno(PyExc_OSError) : none();
}

static PyObject *detach(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *address;
    if (!PyArg_ParseTuple(arguments, "s", &address))
        return NULL;
    region_detach(address);
    return none();
}

static PyMethodDef region_methods[] = {
    {"__enter__", enter, METH_NOARGS},
    {"__exit__", leave, METH_VARARGS},
    {"_enter", enter_frame, METH_O},
    {"_exit", exit_frame, METH_O},
    {"_begin", begin, METH_NOARGS},
    {"_end", end, METH_NOARGS},
    {NULL},
};

static PyGetSetDef region_fields[] = {{"name", get_name}, {NULL}};

static PyType_Slot region_slots[] = {
    {Py_tp_new, (void *)create},
    {Py_tp_dealloc, (void *)destroy},
    {Py_tp_methods, region_methods},
    {Py_tp_getset, region_fields},
    {0},
};

static PyType_Spec region_spec = {"jobwatt._marks.Region", sizeof(struct region), 0,
                                  Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, region_slots};

static PyMethodDef functions[] = {
    {"attach", attach, METH_VARARGS},
    {"detach", detach, METH_VARARGS},
    {NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "jobwatt._marks", NULL, -1,
                                        functions};

/* Before Python 3.9 the macro does not export the function. */
__attribute__((visibility("default"))) PyMODINIT_FUNC PyInit__marks(void);

PyMODINIT_FUNC PyInit__marks(void)
{
    PyObject *module = PyModule_Create(&definition);
    PyObject *type = module ? PyType_FromSpec(&region_spec) : NULL;
    if (type && PyModule_AddObject(module, "Region", type) == 0)
        return module;
    Py_DecRef(type);
    Py_DecRef(module);
    return NULL;
}
