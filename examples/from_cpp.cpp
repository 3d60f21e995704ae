// The header from C++: a quick TCP test, with its findings.
//   ./from_cpp HOST
#include <iostream>
#include <memory>
#include <sonde/sonde.h>
#include <string>

int main(int argc, char **argv)
{
    const std::unique_ptr<sonde_probe, decltype(&sonde_probe_free)> probe(sonde_probe_new("tcp"),
                                                                          sonde_probe_free);
    if (!probe)
        return 1;
    if (sonde_probe_set(probe.get(), "target", argc > 1 ? argv[1] : "") != SONDE_OK ||
        sonde_probe_run(probe.get()) != SONDE_OK) {
        std::cerr << sonde_probe_error(probe.get()) << '\n';
        return sonde_probe_status(probe.get());
    }

    const sonde_record *record = sonde_probe_result(probe.get());
    int64_t bps = 0;
    if (sonde_record_integer(record, "forward.throughput_bps", &bps) == SONDE_OK)
        std::cout << "forward.throughput_bps " << bps << '\n';
    for (size_t i = 0; i < sonde_record_count(record, "findings"); i++) {
        const std::string key = "findings." + std::to_string(i) + ".message";
        std::cout << sonde_record_string(record, key.c_str()) << '\n';
    }
}
