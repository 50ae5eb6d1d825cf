/* Each format's own library, behind one interface. libarchive would cover all four, but it does not
 * check gzip's CRC, and so would hand over a damaged trace as a sound one. */
#include "module.h"

#include <bzlib.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

static void leave(transfer *bytes, size_t in_size, size_t out_size) {
    *bytes = (transfer){bytes->in + (bytes->in_size - in_size),
                        bytes->out + (bytes->out_size - out_size), in_size, out_size};
}

static codec_result result_of(bool end, bool more) {
    return end ? CODEC_END : more ? CODEC_MORE : CODEC_DAMAGED;
}

static void *kept_if(bool good, void *state) {
    if (!good) {
        free(state);
        return NULL;
    }
    return state;
}

static void *gzip_open(void) {
    enum { GZIP_HEADER = 16 };
    z_stream *stream = calloc(1, sizeof *stream);
    return kept_if(stream && inflateInit2(stream, GZIP_HEADER + MAX_WBITS) == Z_OK, stream);
}

static codec_result gzip_step(void *state, transfer *bytes) {
    z_stream *stream = state;
    stream->next_in = bytes->in;
    stream->avail_in = (uInt)bytes->in_size;
    stream->next_out = bytes->out;
    stream->avail_out = (uInt)bytes->out_size;
    int code = inflate(stream, Z_NO_FLUSH);
    leave(bytes, stream->avail_in, stream->avail_out);
    return result_of(code == Z_STREAM_END, code == Z_OK || code == Z_BUF_ERROR);
}

static void gzip_close(void *state) {
    inflateEnd(state);
    free(state);
}

static void *xz_open(void) {
    lzma_stream *stream = calloc(1, sizeof *stream);
    return kept_if(stream && lzma_stream_decoder(stream, UINT64_MAX, 0) == LZMA_OK, stream);
}

static codec_result xz_step(void *state, transfer *bytes) {
    lzma_stream *stream = state;
    stream->next_in = bytes->in;
    stream->avail_in = bytes->in_size;
    stream->next_out = bytes->out;
    stream->avail_out = bytes->out_size;
    lzma_ret code = lzma_code(stream, LZMA_RUN);
    leave(bytes, stream->avail_in, stream->avail_out);
    return result_of(code == LZMA_STREAM_END, code == LZMA_OK || code == LZMA_BUF_ERROR);
}

static void xz_close(void *state) {
    lzma_end(state);
    free(state);
}

static void *bzip2_open(void) {
    bz_stream *stream = calloc(1, sizeof *stream);
    return kept_if(stream && BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK, stream);
}

static codec_result bzip2_step(void *state, transfer *bytes) {
    bz_stream *stream = state;
    stream->next_in = (char *)bytes->in;
    stream->avail_in = (unsigned)bytes->in_size;
    stream->next_out = (char *)bytes->out;
    stream->avail_out = (unsigned)bytes->out_size;
    int code = BZ2_bzDecompress(stream);
    leave(bytes, stream->avail_in, stream->avail_out);
    return result_of(code == BZ_STREAM_END, code == BZ_OK);
}

static void bzip2_close(void *state) {
    BZ2_bzDecompressEnd(state);
    free(state);
}

static void *zstd_open(void) { return ZSTD_createDCtx(); }

static codec_result zstd_step(void *state, transfer *bytes) {
    ZSTD_inBuffer in = {bytes->in, bytes->in_size, 0};
    ZSTD_outBuffer out = {bytes->out, bytes->out_size, 0};
    size_t code = ZSTD_decompressStream(state, &out, &in);
    leave(bytes, in.size - in.pos, out.size - out.pos);
    return result_of(code == 0, !ZSTD_isError(code));
}

static void zstd_close(void *state) { ZSTD_freeDCtx(state); }

const codec codecs[] = {
    [CW_GZIP] = {"gzip", gzip_open, gzip_step, gzip_close},
    [CW_XZ] = {"xz", xz_open, xz_step, xz_close},
    [CW_BZIP2] = {"bzip2", bzip2_open, bzip2_step, bzip2_close},
    [CW_ZSTD] = {"zstd", zstd_open, zstd_step, zstd_close},
};

size_t frame_compress(void *into, size_t room, const void *from, size_t size) {
    enum { LEVEL = 7 };
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context) {
        return 0;
    }
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t written = ZSTD_compress2(context, into, room, from, size);
    ZSTD_freeCCtx(context);
    return ZSTD_isError(written) ? 0 : written;
}

size_t frame_expand(void *into, size_t room, const void *from, size_t size) {
    size_t written = ZSTD_decompress(into, room, from, size);
    return ZSTD_isError(written) ? 0 : written;
}
