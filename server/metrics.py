"""The server's figures, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from adapose.server.messages import PoseMessage
from adapose.server.pipeline import Pipeline
from adapose.server.sources import Router

_LATENCY_BUCKETS_S = (0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1)


class Metrics(Collector):
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._registry = pipeline, CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._latency = Histogram(
            "adapose_pose_latency_seconds",
            "From the end of a pose's window at the router until it was ready.",
            ["model"],
            buckets=_LATENCY_BUCKETS_S,
            registry=self._registry,
        )
        pipeline.on_pose = self._observe

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        link, source, models = self._pipeline.link, self._pipeline.source, self._pipeline.models
        yield GaugeMetricFamily("adapose_healthy", "1 while /api/health is ok.", self._pipeline.health().ok)
        yield GaugeMetricFamily("adapose_packet_rate_hertz", "Over the last five seconds.", link.packet_rate_hz)
        if link.is_good is not None:
            yield GaugeMetricFamily("adapose_link_good", "1 while the link has no fault.", link.is_good)
        if isinstance(source, Router):
            yield CounterMetricFamily("adapose_packets", "Received.", source.stream.received)
            yield CounterMetricFamily("adapose_packets_lost", "In the air or after the router.", source.stream.lost)
        rssi = GaugeMetricFamily("adapose_rssi_decibels", "Above the noise.", labels=["antenna"])
        for antenna, level in enumerate(link.rssi_db, start=1):
            if level is not None:
                rssi.add_metric([str(antenna)], level)
        yield rssi
        yield GaugeMetricFamily("adapose_viewers", "Of poses.", sum(model.poses.viewer_count for model in models))
        dropped = sum(model.poses.dropped for model in models)
        yield CounterMetricFamily("adapose_poses_dropped", "Not sent to a viewer that was too slow.", dropped)

    def _observe(self, model: int, pose: PoseMessage) -> None:
        self._latency.labels(model).observe((pose.latency_ms or 0) / 1000)
