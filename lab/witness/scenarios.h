/* The networks that the witness builds in ns-3. */
#pragma once

#include <ns3/ipv4-address.h>
#include <ns3/node.h>
#include <ns3/nstime.h>
#include <optional>
#include <string>

struct Network {
    ns3::Ptr<ns3::Node> sender, receiver;
    ns3::Ipv4Address receiverAddress;
    ns3::Ptr<ns3::NetDevice> narrowLink; /* its sending end */
    double linkBps;                      /* on Wi-Fi, the PHY rate */
    ns3::Time rtt;                       /* without queues */
    ns3::Time warmUp;                    /* after which the other traffic is in a steady state */
};

/* Builds the network and schedules its other traffic. Nothing for an unknown name. */
std::optional<Network> BuildScenario(const std::string &name);
