#include "witness/scenarios.h"

#include <ns3/bulk-send-helper.h>
#include <ns3/config.h>
#include <ns3/double.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-address-helper.h>
#include <ns3/ipv4-global-routing-helper.h>
#include <ns3/mobility-helper.h>
#include <ns3/on-off-helper.h>
#include <ns3/packet-sink-helper.h>
#include <ns3/point-to-point-helper.h>
#include <ns3/simulator.h>
#include <ns3/ssid.h>
#include <ns3/string.h>
#include <ns3/traffic-control-helper.h>
#include <ns3/uinteger.h>
#include <ns3/yans-wifi-helper.h>

using namespace ns3;

namespace
{

const double ACCESS_BPS = 10e9, WIRED_BPS = 100e6;
const double ACCESS_DELAY_S = 0.005, WIRED_DELAY_S = 0.005;
const uint16_t CROSS_PORT = 5001;
const unsigned TCP_PAYLOAD = 1448, UDP_PAYLOAD = 1472; /* of a 1500-byte packet */

/* 802.11ac with 80 MHz, one spatial stream and the long guard interval. */
const char WIFI_MODE[] = "VhtMcs9";
const double WIFI_PHY_BPS = 390e6;
const double SECOND_STATION_BPS = 60e6;

/* Web-like transfers, which together offer about half of the link. */
const double FLOWS_A_SECOND = 125;
const double SMALLEST_FLOW = 17e3, LARGEST_FLOW = 2e6, FLOW_PARETO_SHAPE = 1.5;

/* Gives each link a subnet of its own, and returns the address of its last device. */
Ipv4Address Number(const NetDeviceContainer &devices)
{
    static Ipv4AddressHelper addresses("192.0.2.0", "255.255.255.248");
    Ipv4InterfaceContainer interfaces = addresses.Assign(devices);
    addresses.NewNetwork();
    return interfaces.GetAddress(interfaces.GetN() - 1);
}

Ptr<Node> NewHost()
{
    Ptr<Node> node = CreateObject<Node>();
    InternetStackHelper().Install(node);
    return node;
}

NetDeviceContainer Wire(Ptr<Node> from, Ptr<Node> to, double bps, double delay, const char *queue)
{
    PointToPointHelper link;
    link.SetDeviceAttribute("DataRate", DataRateValue(DataRate(static_cast<uint64_t>(bps))));
    link.SetChannelAttribute("Delay", TimeValue(Seconds(delay)));
    link.SetQueue("ns3::DropTailQueue", "MaxSize", StringValue(queue));
    return link.Install(from, to);
}

/* A host on a fast link whose queue holds any round. */
Ptr<Node> NewHostBehind(Ptr<Node> router)
{
    Ptr<Node> host = NewHost();
    Number(Wire(host, router, ACCESS_BPS, ACCESS_DELAY_S, "100000p"));
    return host;
}

/* The second station sends to the access point, so it contends for the air and shares no queue. */
void StartSecondStation(Ptr<Node> station, Ptr<Node> accessPoint, Ipv4Address address)
{
    const InetSocketAddress target(address, CROSS_PORT);
    PacketSinkHelper("ns3::UdpSocketFactory", target).Install(accessPoint);
    OnOffHelper source("ns3::UdpSocketFactory", target);
    source.SetConstantRate(DataRate(static_cast<uint64_t>(SECOND_STATION_BPS)), UDP_PAYLOAD);
    source.Install(station).Start(Seconds(0.3)); /* by when it has associated */
}

Network BuildWifi(bool secondStation)
{
    Ptr<Node> accessPoint = NewHost(), receiver = NewHost(), other = NewHost();
    Ptr<Node> sender = NewHostBehind(accessPoint);

    WifiHelper wifi;
    wifi.SetStandard(WIFI_STANDARD_80211ac);
    wifi.SetRemoteStationManager("ns3::ConstantRateWifiManager", "DataMode", StringValue(WIFI_MODE),
                                 "ControlMode", StringValue("OfdmRate24Mbps"));
    YansWifiPhyHelper phy;
    phy.SetChannel(YansWifiChannelHelper::Default().Create());
    phy.Set("ChannelSettings", StringValue("{42, 80, BAND_5GHZ, 0}"));
    WifiMacHelper mac;
    const SsidValue ssid(Ssid("lab"));
    mac.SetType("ns3::StaWifiMac", "Ssid", ssid);
    NetDeviceContainer devices = wifi.Install(phy, mac, NodeContainer(other, receiver));
    mac.SetType("ns3::ApWifiMac", "Ssid", ssid);
    NetDeviceContainer radio = wifi.Install(phy, mac, accessPoint);

    /* A metre apart, so that only collisions spoil frames. */
    MobilityHelper mobility;
    mobility.SetPositionAllocator("ns3::GridPositionAllocator", "DeltaX", DoubleValue(1));
    mobility.Install(NodeContainer(other, accessPoint, receiver));

    Ipv4Address receiverAddress = Number(NetDeviceContainer(radio, devices));
    if (secondStation) {
        Ptr<Ipv4> stack = accessPoint->GetObject<Ipv4>();
        auto interface = static_cast<uint32_t>(stack->GetInterfaceForDevice(radio.Get(0)));
        StartSecondStation(other, accessPoint, stack->GetAddress(interface, 0).GetLocal());
    }
    return {sender,       receiver,     receiverAddress,
            radio.Get(0), WIFI_PHY_BPS, Seconds(2 * ACCESS_DELAY_S),
            Seconds(0.7)};
}

void SetUpTcp()
{
    const unsigned buffer = 4 << 20;
    Config::SetDefault("ns3::TcpL4Protocol::SocketType", StringValue("ns3::TcpCubic"));
    Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(TCP_PAYLOAD));
    Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(buffer));
    Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(buffer));
}

/* 0 bytes for a flow without end. */
void StartFlow(Ptr<Node> host, Ipv4Address receiver, uint64_t bytes)
{
    const unsigned segmentsAWrite = 10;
    BulkSendHelper flow("ns3::TcpSocketFactory", InetSocketAddress(receiver, CROSS_PORT));
    flow.SetAttribute("MaxBytes", UintegerValue(bytes));
    flow.SetAttribute("SendSize", UintegerValue(segmentsAWrite * TCP_PAYLOAD));
    flow.Install(host);
}

/* The flows have a random stream of their own, so that they are the same without the probe. */
void StartShortFlows(Ptr<Node> host, Ipv4Address receiver, Ptr<UniformRandomVariable> random)
{
    double bytes = SMALLEST_FLOW * std::pow(1 - random->GetValue(), -1 / FLOW_PARETO_SHAPE);
    StartFlow(host, receiver, static_cast<uint64_t>(std::min(bytes, LARGEST_FLOW)));
    Time gap = Seconds(-std::log(1 - random->GetValue()) / FLOWS_A_SECOND);
    Simulator::Schedule(gap, &StartShortFlows, host, receiver, random);
}

Network BuildWired(bool fairQueueing)
{
    SetUpTcp();
    Ptr<Node> router = NewHost(), receiver = NewHost();
    Ptr<Node> sender = NewHostBehind(router), other = NewHostBehind(router);
    /* The device holds one packet, so the queue is the queueing discipline's. */
    NetDeviceContainer link = Wire(router, receiver, WIRED_BPS, WIRED_DELAY_S, "1p");
    TrafficControlHelper control;
    if (fairQueueing)
        control.SetRootQueueDisc("ns3::FqCoDelQueueDisc");
    else
        control.SetRootQueueDisc("ns3::FifoQueueDisc", "MaxSize",
                                 StringValue("625000B")); /* 50 ms */
    control.Install(link);
    Ipv4Address address = Number(link);

    PacketSinkHelper("ns3::TcpSocketFactory", InetSocketAddress(address, CROSS_PORT))
        .Install(receiver);
    auto random = CreateObject<UniformRandomVariable>();
    random->SetStream(0);
    if (fairQueueing) /* the seed decides where in its cycle the probe finds the flow */
        Simulator::Schedule(Seconds(random->GetValue()), &StartFlow, other, address, 0);
    else
        Simulator::ScheduleNow(&StartShortFlows, other, address, random);
    return {sender,
            receiver,
            address,
            link.Get(0),
            WIRED_BPS,
            Seconds(2 * (ACCESS_DELAY_S + WIRED_DELAY_S)),
            Seconds(fairQueueing ? 4 : 1)};
}

} // namespace

std::optional<Network> BuildScenario(const std::string &name)
{
    std::optional<Network> network;
    if (name == "wifi-idle" || name == "wifi-second-station")
        network = BuildWifi(name == "wifi-second-station");
    else if (name == "fq-codel-cubic" || name == "fifo-short-flows")
        network = BuildWired(name == "fq-codel-cubic");
    Ipv4GlobalRoutingHelper::PopulateRoutingTables();
    return network;
}
