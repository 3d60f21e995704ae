/* A stored record, parsed and then written in every format. */
#include "fuzz.h"
#include "well_formed.h"

#include "api/handles.h"
#include "base/text.h"
#include "format/average.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = feed_text((struct feed){data, size});
    char *error = NULL;
    sonde_record *record = sonde_record_parse(text, &error);
    REQUIRE(!record != !error);
    REQUIRE_OF(error, !error || text_is_printable(error));
    if (record) {
        json_t *averages = json_object();
        record_add_averages(record_of(record), averages);
        json_decref(averages);
        require_writable(record_of(record));
    }
    sonde_record_free(record);
    sonde_free(error);
    free(text);
    return 0;
}
