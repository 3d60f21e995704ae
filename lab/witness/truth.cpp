#include "witness/truth.h"

#include "witness/udp_flow.h"

#include <ns3/packet.h>
#include <ns3/simulator.h>

using namespace ns3;

static const size_t FULL_PACKET = 1500, PPP_HEADER = 2;

/* The flow runs for this long before it is counted, to fill its queue and win its share. */
static const double SATURATING_S = 0.1;

static void CountFrame(double *bytes, Time from, Ptr<const Packet> frame)
{
    if (Simulator::Now() >= from)
        *bytes += frame->GetSize();
}

double MeasureIdleBps(const Network &network, Time duration)
{
    double bytes = 0;
    if (!network.narrowLink->TraceConnectWithoutContext(
            "PhyTxEnd", MakeBoundCallback(&CountFrame, &bytes, network.warmUp)))
        NS_FATAL_ERROR("the narrow link is not a wire");
    Simulator::Stop(network.warmUp + duration);
    Simulator::Run();
    double idleBps = network.linkBps - 8 * bytes / duration.GetSeconds();
    return std::max(idleBps, 0.0) * FULL_PACKET / (FULL_PACKET + PPP_HEADER);
}

static void Flood(UdpFlow *flow, Time gap)
{
    flow->Send(1, FULL_PACKET);
    Simulator::Schedule(gap, &Flood, flow, gap);
}

double MeasureSaturatedBps(const Network &network, Time duration)
{
    Time from = network.warmUp + Seconds(SATURATING_S);
    double packets = 0;
    UdpFlow flow(network, [&](uint32_t) { packets += Simulator::Now() >= from; });
    Simulator::Schedule(network.warmUp, &Flood, &flow, Seconds(8 * FULL_PACKET / network.linkBps));
    Simulator::Stop(from + duration);
    Simulator::Run();
    return 8 * FULL_PACKET * packets / duration.GetSeconds();
}
