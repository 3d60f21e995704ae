/* Numbered datagrams from a network's sender to its receiver. */
#pragma once

#include "witness/scenarios.h"

#include <functional>
#include <ns3/socket.h>

class UdpFlow
{
  public:
    using Handler = std::function<void(uint32_t number)>;

    /* Shortly before the warm-up ends, it sends a few datagrams that the handler does not see. Like
     * a probe's control connection, they resolve addresses and set up Wi-Fi's aggregation. */
    UdpFlow(const Network &network, Handler onArrival);

    /* `size` counts the IP and UDP headers. Numbers start at 1. */
    void Send(uint32_t number, size_t size);

  private:
    void Receive(ns3::Ptr<ns3::Socket> socket);

    ns3::Ptr<ns3::Socket> m_sender, m_receiver;
    Handler m_onArrival;
};
