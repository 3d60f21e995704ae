/* Sonde's records and iperf3's results, in any mixture. */
#pragma once

#include "history/import/importer.h"
#include "input/source.h"

/* Refuses what is neither, and goes on. False once the archive has failed. */
bool import_json(struct importer *importer, struct source *source);
