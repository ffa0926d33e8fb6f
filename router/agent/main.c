/* The adapose agent: sends probes on one router, and serves their CSI on the other. */
#include <getopt.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "basics.h"
#include "device.h"
#include "server.h"
#include "transmitter.h"

#define MAX_RATE_HZ 5000

static _Noreturn void usage(void)
{
    fputs("usage: adapose-agent transmit --interface NAME --peer MAC [--rate HZ]\n"
          "       adapose-agent receive --interface NAME --token-file FILE (--peer MAC | --keep-all)\n"
          "                             [--port N] [--device FILE]\n",
          stderr);
    exit(2);
}

static unsigned number(const char *text, unsigned highest)
{
    char *end;
    unsigned long value = strtoul(text, &end, 10);
    if (*end || value < 1 || value > highest)
        usage();
    return (unsigned)value;
}

static void parse_mac(const char *text, uint8_t mac[MAC_SIZE])
{
    for (size_t index = 0; index < MAC_SIZE; index++) {
        char *end;
        mac[index] = (uint8_t)strtoul(text, &end, 16);
        if (end != text + 2 || *end != (index < MAC_SIZE - 1 ? ':' : '\0'))
            usage();
        text = end + 1;
    }
}

/* From a file, because a command line is open to every process. */
static const char *read_token(const char *path)
{
    static char token[256];
    FILE *file = fopen(path, "r");
    if (!file)
        fail(path);
    if (!fgets(token, sizeof token, file) || !strcspn(token, "\r\n"))
        usage();
    fclose(file);
    token[strcspn(token, "\r\n")] = '\0';
    return token;
}

/* The router has no clock and, this early, little entropy. The time since boot still differs by some nanoseconds. */
static uint32_t new_boot_id(void)
{
    uint32_t id;
    FILE *random = fopen("/dev/urandom", "r");
    if (!random || fread(&id, sizeof id, 1, random) != 1)
        fail("/dev/urandom");
    fclose(random);
    id ^= (uint32_t)now_ns();
    return id ? id : 1;
}

/* A probe is due, and the driver's ring is full, within milliseconds. Without the right to this, go on anyway. */
static void run_before_other_work(pthread_t thread)
{
    pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"interface", required_argument, NULL, 'i'}, {"peer", required_argument, NULL, 'm'},
        {"rate", required_argument, NULL, 'r'},      {"token-file", required_argument, NULL, 't'},
        {"port", required_argument, NULL, 'p'},      {"device", required_argument, NULL, 'd'},
        {"keep-all", no_argument, NULL, 'a'},        {NULL, 0, NULL, 0},
    };
    static struct device device = {.path = "/dev/CSI_dev"};
    const char *interface = NULL, *peer = NULL, *token_file = NULL;
    unsigned rate_hz = 250, port = 5577;

    if (argc < 2)
        usage();
    for (int option; (option = getopt_long(argc - 1, argv + 1, "", options, NULL)) != -1;) {
        switch (option) {
        case 'i': interface = optarg; break;
        case 'm': parse_mac(peer = optarg, device.transmitter); break;
        case 'r': rate_hz = number(optarg, MAX_RATE_HZ); break;
        case 't': token_file = optarg; break;
        case 'p': port = number(optarg, UINT16_MAX); break;
        case 'd': device.path = optarg; break;
        case 'a': device.keep_all = true; break;
        default: usage();
        }
    }

    if (!strcmp(argv[1], "transmit") && interface && peer) {
        uint8_t receiver[MAC_SIZE];
        parse_mac(peer, receiver);
        run_before_other_work(pthread_self());
        transmit(interface, receiver, rate_hz, new_boot_id());
    }
    if (!strcmp(argv[1], "receive") && interface && token_file && (peer || device.keep_all)) {
        const char *token = read_token(token_file);
        int listener = listen_on(interface, (uint16_t)port);
        pthread_t reader;
        if (pthread_create(&reader, NULL, device_read_forever, &device))
            fail("pthread_create");
        run_before_other_work(reader);
        serve(listener, interface, token, peer ? peer : "any sender", new_boot_id());
    }
    usage();
}
