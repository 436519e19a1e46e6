agent_sources = files(
  'address.c',
  'dispatch.c',
  'journey.c',
  'm_key.c',
  'sma.c',
  'sma_link.c',
  'sma_node.c',
  'sma_port.c',
  'sma_qos.c',
  'sma_switch.c',
)
