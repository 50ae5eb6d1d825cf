// LLVM's writers of object files, which never run here, refer to zlib and Zstandard. These stand in
// for both libraries, whose loading would take a tenth of a small run.
#include <llvm/Support/ErrorHandling.h>

#define UNUSED_FUNCTION(name)                                                                      \
    extern "C" void name() { llvm::report_fatal_error("this module has no " #name); }

UNUSED_FUNCTION(compress2)
UNUSED_FUNCTION(compressBound)
UNUSED_FUNCTION(crc32)
UNUSED_FUNCTION(uncompress)
UNUSED_FUNCTION(ZSTD_CCtx_setParameter)
UNUSED_FUNCTION(ZSTD_compress2)
UNUSED_FUNCTION(ZSTD_compressBound)
UNUSED_FUNCTION(ZSTD_createCCtx)
UNUSED_FUNCTION(ZSTD_decompress)
UNUSED_FUNCTION(ZSTD_freeCCtx)
UNUSED_FUNCTION(ZSTD_getErrorName)
UNUSED_FUNCTION(ZSTD_isError)
