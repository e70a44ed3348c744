#include "replay/player/player.h"

int main(void)
{
    return hangar_play();
}
