#pragma once

#include "dialects/aten/rules/Factories.h"
#include "dialects/aten/rules/Views.h"
