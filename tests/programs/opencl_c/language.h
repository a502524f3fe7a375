#pragma once
uint scaled(uint a) { return a * SCALE; }
#define SCALED(a) scaled(a)
