shared_module('stepping_clock', 'stepping_clock.c')
