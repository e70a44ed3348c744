#include "transports/tcp/pairing.h"

#include <string.h>

#include "engine/base/memory.h"

enum {
    MAX_EXACT_INTERFACES = 8, /* With more, the best free pair is taken each time. */
    LINK_WORTH = 64,          /* More than any sum of scores, so that most links comes first. */
    UNPAIRED = -1,
};

enum score {
    NO_CONNECTION,
    PRIVATE_OTHER_NETWORK,
    PRIVATE_SAME_NETWORK,
    PUBLIC_OTHER_NETWORK,
    PUBLIC_SAME_NETWORK
};

/* Rows are the lower rank's interfaces, and columns the other's. */
struct table {
    size_t rows, columns;
    enum score scores[TCP_MAX_INTERFACES][TCP_MAX_INTERFACES];
    int partners[TCP_MAX_INTERFACES]; /* Each row's column. */
};

static bool is_public(const struct tcp_address *address)
{
    static const char *const private_subnets[] = {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16",
                                                  "169.254.0.0/16", "fc00::/7"};
    for (size_t i = 0; i < ARRAY_LENGTH(private_subnets); i++) {
        struct tcp_subnet subnet;
        tcp_subnet_parse(private_subnets[i], &subnet);
        if (tcp_subnet_contains(&subnet, &address->subnet.address)) {
            return false;
        }
    }
    return true;
}

/* IPv4 if both have it; TCP_FAMILY_COUNT if they have nothing in common. */
static enum tcp_family common_family(const struct tcp_interface *a, const struct tcp_interface *b)
{
    enum tcp_family family = TCP_IPV4;
    while (family < TCP_FAMILY_COUNT && !(tcp_address_exists(&a->addresses[family]) &&
                                          tcp_address_exists(&b->addresses[family]))) {
        family++;
    }
    return family;
}

static enum score score_pair(const struct tcp_interface *a, const struct tcp_interface *b,
                             bool share_loopback)
{
    enum tcp_family family = common_family(a, b);
    if (family == TCP_FAMILY_COUNT || a->is_loopback != b->is_loopback) {
        return NO_CONNECTION;
    }
    if (a->is_loopback) {
        return share_loopback ? PUBLIC_SAME_NETWORK : NO_CONNECTION;
    }
    const struct tcp_address *first = &a->addresses[family];
    const struct tcp_address *second = &b->addresses[family];
    bool is_same = tcp_subnet_contains(&first->subnet, &second->subnet.address);
    if (is_public(first) && is_public(second)) {
        return is_same ? PUBLIC_SAME_NETWORK : PUBLIC_OTHER_NETWORK;
    }
    return is_same ? PRIVATE_SAME_NETWORK : PRIVATE_OTHER_NETWORK;
}

/* The best that can be made of the rows from some row on, once a set of columns is taken. */
struct outlook {
    uint16_t worth;
    int16_t partner;
};

static struct outlook best_move(const struct table *table, size_t row, unsigned taken,
                                const struct outlook *next_row)
{
    struct outlook best = {next_row[taken].worth, UNPAIRED};
    for (int column = (int)table->columns - 1; column >= 0; column--) {
        enum score score = table->scores[row][column];
        unsigned worth = LINK_WORTH + score + next_row[taken | 1U << column].worth;
        if (score != NO_CONNECTION && (taken & 1U << column) == 0 && worth >= best.worth) {
            best = (struct outlook){(uint16_t)worth, (int16_t)column};
        }
    }
    return best;
}

static void assign_exactly(struct table *table)
{
    struct outlook outlooks[table->rows + 1][1U << table->columns];
    memset(outlooks[table->rows], 0, sizeof(outlooks[0]));
    for (size_t row = table->rows; row-- > 0;) {
        for (unsigned taken = 0; taken < 1U << table->columns; taken++) {
            outlooks[row][taken] = best_move(table, row, taken, outlooks[row + 1]);
        }
    }
    for (unsigned row = 0, taken = 0; row < table->rows; row++) {
        table->partners[row] = outlooks[row][taken].partner;
        taken |= table->partners[row] != UNPAIRED ? 1U << table->partners[row] : 0;
    }
}

static void assign_greedily(struct table *table)
{
    bool taken[TCP_MAX_INTERFACES] = {false};
    for (enum score score = PUBLIC_SAME_NETWORK; score != NO_CONNECTION; score--) {
        for (size_t row = 0; row < table->rows; row++) {
            for (size_t column = 0; column < table->columns; column++) {
                if (table->scores[row][column] == score && table->partners[row] == UNPAIRED &&
                    !taken[column]) {
                    table->partners[row] = (int)column;
                    taken[column] = true;
                }
            }
        }
    }
}

static void assign(struct table *table, const struct tcp_card *lower, const struct tcp_card *higher,
                   bool share_loopback)
{
    *table = (struct table){.rows = lower->count, .columns = higher->count};
    for (size_t row = 0; row < table->rows; row++) {
        table->partners[row] = UNPAIRED;
        for (size_t column = 0; column < table->columns; column++) {
            table->scores[row][column] =
                score_pair(&lower->interfaces[row], &higher->interfaces[column], share_loopback);
        }
    }
    bool is_small = max_size(table->rows, table->columns) <= MAX_EXACT_INTERFACES;
    (is_small ? assign_exactly : assign_greedily)(table);
}

static struct tcp_pair make_pair(const struct tcp_interface *local,
                                 const struct tcp_interface *remote)
{
    bool has_ipv4 = common_family(local, remote) == TCP_IPV4;
    struct tcp_pair pair = {
        .local = local,
        .remote = remote->addresses[has_ipv4 ? TCP_IPV4 : TCP_IPV6],
        .speed_mbps = (uint32_t)max_size(1, min_size(local->speed_mbps, remote->speed_mbps)),
    };
    memcpy(pair.remote_name, remote->name, IFNAMSIZ);
    return pair;
}

size_t tcp_pair_up(const struct tcp_card *local, const struct tcp_card *remote, bool is_lower_rank,
                   bool share_loopback, struct tcp_pair pairs[TCP_MAX_INTERFACES])
{
    struct table table;
    assign(&table, is_lower_rank ? local : remote, is_lower_rank ? remote : local, share_loopback);
    size_t count = 0;
    for (int row = 0; row < (int)table.rows; row++) {
        int column = table.partners[row];
        if (column != UNPAIRED) {
            pairs[count++] = make_pair(&local->interfaces[is_lower_rank ? row : column],
                                       &remote->interfaces[is_lower_rank ? column : row]);
        }
    }
    return count;
}
