/* lab-witness: one simulation in ns-3, for scripts/bench abw-witness. It prints JSON. */
#include "witness/probe.h"
#include "witness/truth.h"

#include <cstdlib>
#include <err.h>
#include <ns3/rng-seed-manager.h>
#include <ns3/simulator.h>

static const char USAGE[] = "usage: lab-witness SCENARIO SEED probe [CSV-FILE]\n"
                            "       lab-witness SCENARIO SEED idle|saturated SECONDS";

static void Probe(const Network &network, uint64_t seed, const char *dumpName)
{
    std::FILE *dump = dumpName ? std::fopen(dumpName, "w") : nullptr;
    if (dumpName && !dump)
        err(EXIT_FAILURE, "%s", dumpName);
    RunProbe(network, seed, dump);
    if (dump && std::fclose(dump) != 0)
        err(EXIT_FAILURE, "%s", dumpName);
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 5)
        errx(2, "%s", USAGE);
    uint64_t seed = std::strtoull(argv[2], nullptr, 10);
    ns3::RngSeedManager::SetRun(seed);
    std::optional<Network> network = BuildScenario(argv[1]);
    if (!network)
        errx(2, "no scenario is called %s", argv[1]);

    const std::string mode = argv[3];
    double seconds = argv[4] ? std::atof(argv[4]) : 0;
    if (mode == "probe")
        Probe(*network, seed, argv[4]);
    else if (mode == "idle" && seconds > 0)
        std::printf("%.0f\n", MeasureIdleBps(*network, ns3::Seconds(seconds)));
    else if (mode == "saturated" && seconds > 0)
        std::printf("%.0f\n", MeasureSaturatedBps(*network, ns3::Seconds(seconds)));
    else
        errx(2, "%s", USAGE);
    ns3::Simulator::Destroy();
    return EXIT_SUCCESS;
}
