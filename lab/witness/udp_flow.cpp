#include "witness/udp_flow.h"

#include <cstring>
#include <ns3/inet-socket-address.h>
#include <ns3/packet.h>
#include <ns3/simulator.h>
#include <ns3/udp-socket-factory.h>
#include <vector>

using namespace ns3;

static const uint16_t PORT = 5210;
static const size_t IP_AND_UDP_HEADERS = 28, GREETING_SIZE = 100;
static const uint32_t GREETING = 0;

UdpFlow::UdpFlow(const Network &network, Handler onArrival)
    : m_sender(Socket::CreateSocket(network.sender, UdpSocketFactory::GetTypeId())),
      m_receiver(Socket::CreateSocket(network.receiver, UdpSocketFactory::GetTypeId())),
      m_onArrival(std::move(onArrival))
{
    m_receiver->Bind(InetSocketAddress(Ipv4Address::GetAny(), PORT));
    m_receiver->SetRecvCallback(MakeCallback(&UdpFlow::Receive, this));
    m_sender->Connect(InetSocketAddress(network.receiverAddress, PORT));
    for (int early_ms : {200, 150, 150, 150, 100})
        Simulator::Schedule(network.warmUp - MilliSeconds(early_ms), &UdpFlow::Send, this, GREETING,
                            GREETING_SIZE);
}

void UdpFlow::Send(uint32_t number, size_t size)
{
    std::vector<uint8_t> payload(size - IP_AND_UDP_HEADERS);
    std::memcpy(payload.data(), &number, sizeof number);
    m_sender->Send(payload.data(), static_cast<uint32_t>(payload.size()), 0);
}

void UdpFlow::Receive(Ptr<Socket> socket)
{
    while (Ptr<Packet> packet = socket->Recv()) {
        uint32_t number;
        packet->CopyData(reinterpret_cast<uint8_t *>(&number), sizeof number);
        if (number != GREETING)
            m_onArrival(number);
    }
}
