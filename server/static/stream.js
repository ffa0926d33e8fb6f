// A WebSocket that reconnects by itself, and says so when it has gone quiet or fallen behind.

const RETRY_MS = 1000;
const SILENCE_MS = 1500;
const LATE_MS = 1000;
const CLOCK_DRIFT = 0.001;

// Returns a function that ends it for good.
export function follow(path, { onMessage, onLost }) {
  let socket, timer;

  function stop() {
    clearTimeout(timer);
    socket.onclose = socket.onmessage = null;
    socket.close();
  }

  function retry() {
    stop();
    onLost?.();
    timer = setTimeout(connect, RETRY_MS);
  }

  function connect() {
    const isLate = createLatenessCheck();
    socket = new WebSocket(new URL(path, location.href.replace(/^http/, "ws")));
    socket.onclose = retry;
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (isLate(message.sent_at)) return retry(); // a new connection has no backlog
      clearTimeout(timer);
      timer = setTimeout(retry, SILENCE_MS);
      onMessage(message);
    };
    timer = setTimeout(retry, 3 * SILENCE_MS);
  }

  connect();
  return stop;
}

// The two clocks differ, so a message is judged against the quickest one so far.
function createLatenessCheck() {
  let quickest = Infinity;
  return (sentAt) => {
    const delay = performance.now() * (1 - CLOCK_DRIFT) - sentAt * 1000;
    quickest = Math.min(quickest, delay);
    return delay - quickest > LATE_MS;
  };
}
