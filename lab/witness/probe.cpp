#include "witness/probe.h"

#include "witness/planner.h"
#include "witness/udp_flow.h"

#include <cinttypes>
#include <ns3/simulator.h>

using namespace ns3;

namespace
{

/* A round whose last packet is lost ends after this long without a send or an arrival. */
const double PATIENCE_S = 0.2;

class Probe
{
  public:
    Probe(const Network &network, uint64_t seed, std::FILE *dump)
        : m_network(network), m_flow(network, [this](uint32_t number) { Arrive(number); }),
          m_planner(planner_open(network.rtt.GetNanoSeconds(), seed)), m_dump(dump)
    {
        Simulator::Schedule(network.warmUp, &Probe::StartRound, this);
    }

    Probe(const Probe &) = delete;

    ~Probe()
    {
        planner_close(m_planner);
    }

  private:
    void StartRound()
    {
        m_count = planner_next_round(m_planner, &m_packets);
        for (size_t i = 0; i < m_count; i++)
            Simulator::Schedule(NanoSeconds(m_packets[i].offset), &Probe::Send, this, i);
        if (m_count == 0) {
            planner_print_result(m_planner, (Simulator::Now() - m_network.warmUp).GetSeconds());
            Simulator::Stop();
        }
    }

    void Send(size_t index)
    {
        m_packets[index].sent = Simulator::Now().GetNanoSeconds();
        m_flow.Send(static_cast<uint32_t>(m_firstNumber + index), m_packets[index].size);
        if (index + 1 == m_count)
            EndRoundIn(Seconds(PATIENCE_S));
    }

    void Arrive(uint32_t number)
    {
        if (number < m_firstNumber)
            return;
        m_packets[number - m_firstNumber].arrived = Simulator::Now().GetNanoSeconds();
        if (m_roundEnd.IsRunning())
            EndRoundIn(Seconds(m_packets[m_count - 1].arrived == PLANNER_LOST ? PATIENCE_S : 0));
    }

    void EndRoundIn(Time wait)
    {
        m_roundEnd.Cancel();
        m_roundEnd = Simulator::Schedule(wait, &Probe::EndRound, this);
    }

    void EndRound()
    {
        for (size_t i = 0; m_dump && i < m_count; i++) {
            const planned_packet &packet = m_packets[i];
            std::fprintf(m_dump, "%zu,%zu,%zu,%" PRId64 ",", m_round, packet.train, packet.size,
                         packet.sent);
            if (packet.arrived != PLANNER_LOST)
                std::fprintf(m_dump, "%" PRId64, packet.arrived);
            std::fputc('\n', m_dump);
        }
        m_round++;
        m_firstNumber += m_count;
        /* The receiver's report travels back. */
        Simulator::Schedule(m_network.rtt / 2, &Probe::StartRound, this);
    }

    const Network &m_network;
    UdpFlow m_flow;
    planner *m_planner;
    std::FILE *m_dump;
    planned_packet *m_packets = nullptr;
    size_t m_count = 0, m_round = 0, m_firstNumber = 1;
    EventId m_roundEnd;
};

} // namespace

void RunProbe(const Network &network, uint64_t seed, std::FILE *dump)
{
    if (dump)
        std::fputs("round,train,size,sent_ns,arrived_ns\n", dump);
    Probe probe(network, seed, dump);
    Simulator::Run();
}
